"""Makes a DPN's int8 graphs, and refuses them unless their bits and hashed accuracy hold."""

from dataclasses import asdict, dataclass
from typing import cast

import numpy as np
import torch

from hushgate.encode.runtime import Head, Network
from hushgate.errors import SiteError, UsageError
from hushgate.policy.threshold import Calibration
from hushgate.rcph import Scheme
from hushgate_export.quantise import quantise_dpn
from hushgate_trainer.aliases import Array
from hushgate_trainer.dpn.dataset import Classes
from hushgate_trainer.dpn.networks import Dpn
from hushgate_trainer.dpn.train import Trained
from hushgate_trainer.evaluation import hashed
from hushgate_trainer.evaluation.codes import Codes, Task
from hushgate_trainer.intervals import Estimate

MIN_BIT_AGREEMENT = 0.98
MAX_ACCURACY_LOSS = 0.01
TASK = Task(shots=3, ways=hashed.MIN_CALIBRATION_CLASSES)
EPISODES = 1000
RANGE_IMAGES = 1024
AGREEMENT_IMAGES = 4096
USE_FLOAT = "Nothing was exported. Leave out --int8."


@dataclass(frozen=True)
class Comparison:
    """The int8 model beside the float one, on the same validation images and episodes."""

    task: str
    classes: int
    bit_agreement: float
    hashed_accuracy: Estimate
    float_hashed_accuracy: Estimate


class _Graphs:
    """Stands in for a `Dpn` in `Codes`, and runs in onnxruntime as the agent does."""

    def __init__(self, body: bytes, head: bytes) -> None:
        self._body, self._head = Network(body), Head(head)

    def features(self, items: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(self._body.run(items.float().numpy())[0])

    def __call__(self, mean_features: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(self._head(mean_features.numpy()))


def graph_codes(body: bytes, head: bytes, classes: Classes) -> Codes:
    return Codes(cast(Dpn, _Graphs(body, head)), classes)


def bit_agreement(one: Codes, other: Codes) -> float:
    """Return the share of equal bits in the codes of single images."""
    count = len(one.classes.items)
    places = np.random.default_rng(0).permutation(count)[:AGREEMENT_IMAGES, None]
    return float(((one.of(places) > 0) == (other.of(places) > 0)).mean())


def check_int8_suits(trained: Trained) -> None:
    if trained.recipe.models is not None:
        problem = "This run trained only a head. The frozen models under it, which do the work, "
        raise UsageError("no_int8", problem + "are exported byte for byte.", USE_FLOAT)
    if trained.recipe.head == "mps":
        problem = "An MPS head multiplies its values together, so it has no int8 form."
        raise UsageError("no_int8", problem, USE_FLOAT)
    if (classes := len(_measured_classes(trained.dataset.val))) < TASK.ways:
        raise UsageError(
            "no_int8",
            f"Checking an int8 model takes {TASK.ways} validation classes of {TASK.shots + 1} or "
            f"more images, and this run has {classes}.",
            f"{USE_FLOAT} Or train on more classes.",
        )


def checked_int8(
    trained: Trained, float_head: bytes, scheme: Scheme
) -> tuple[bytes, bytes, Calibration, dict[str, object]]:
    """Return the int8 body and head, their own calibration, and the manifest's figures."""
    items, validation = trained.dataset.train.items, trained.dataset.val
    places = np.random.default_rng(0).permutation(len(items))[:RANGE_IMAGES]
    body, head = quantise_dpn(trained.model, float_head, items[places].astype(np.float32))
    codes, float_codes = graph_codes(body, head, validation), Codes(trained.model, validation)
    if not (agreement := bit_agreement(codes, float_codes)) >= MIN_BIT_AGREEMENT:
        raise SiteError(
            "int8_differs",
            f"The int8 model keeps {agreement:.2%} of the float model's bits, "
            f"and must keep {MIN_BIT_AGREEMENT:.0%}.",
            USE_FLOAT,
        )
    classes, queries = _measured_classes(validation), hashed.CALIBRATION_QUERIES
    (counts,), (float_counts,) = (
        hashed.count_hits(one, scheme, classes, [TASK.shots], queries)
        for one in (codes, float_codes)
    )
    accuracy, float_accuracy = (one.accuracy(TASK.ways, EPISODES) for one in (counts, float_counts))
    if not accuracy.mean >= float_accuracy.mean - MAX_ACCURACY_LOSS:
        raise SiteError(
            "int8_differs",
            f"Hashed {TASK} accuracy falls from {float_accuracy.mean:.1%} to {accuracy.mean:.1%} "
            f"in int8, and may fall by {100 * MAX_ACCURACY_LOSS:g} point.",
            USE_FLOAT,
        )
    found = Comparison(str(TASK), len(classes), agreement, accuracy, float_accuracy)
    calibration = hashed.calibration_from(counts, trained.dataset.modality, scheme)
    return body, head, calibration, asdict(found)


def _measured_classes(classes: Classes) -> Array:
    usable = classes.unturned[classes.sizes[classes.unturned] > TASK.shots]
    return usable[: hashed.CALIBRATION_CLASSES]
