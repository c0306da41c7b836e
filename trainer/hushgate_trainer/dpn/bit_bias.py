"""Biases each bit just enough that two images of a class share some subset.

Perfectly balanced bits put even one class's images too far apart to agree on a 40-bit subset.
A fixed bias shrinks every distance alike. It keeps their order and raises every collision chance,
so the smallest bias that is enough is chosen, on validation classes.
"""

import numpy as np
import torch

from hushgate.encode.runtime import random_hyperplanes
from hushgate.rcph import CODE_BITS
from hushgate_trainer import objectives
from hushgate_trainer.dpn.dataset import Classes
from hushgate_trainer.dpn.episodes import SUBSET_BITS, SUBSETS
from hushgate_trainer.dpn.networks import Dpn

MAX_ABSTENTIONS = 0.015
PAIRS = 2000
# Candidate biases, as multiples of the logits' deviation.
STRENGTHS = np.arange(0, 1.51, 0.05)


def set_bit_bias(model: Dpn, classes: Classes) -> None:
    random = np.random.default_rng(0)
    places = classes.draw(
        random.integers(len(classes), size=min(PAIRS, len(classes.items))), 2, random
    )
    items = torch.from_numpy(classes.items[places.T.ravel()])
    model.lean.zero_()
    with torch.no_grad():
        logits = torch.cat([model(model.features(part)) for part in torch.split(items, 256)])
    pattern = torch.tensor(random_hyperplanes(CODE_BITS)[:, 0])
    pattern = pattern * logits.std() / pattern.std()
    for strength in STRENGTHS.tolist():
        one, other = (logits + strength * pattern)[:, None].chunk(2)
        expected_hits = SUBSETS * objectives.log_collision(one, other, SUBSET_BITS).exp()
        if (-expected_hits).exp().mean() <= MAX_ABSTENTIONS:
            break
    model.lean += strength * pattern
