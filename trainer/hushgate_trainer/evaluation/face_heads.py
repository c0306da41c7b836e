"""Compares a trained face head with the default one, as a site would run each."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from hushgate.config.site import DEFAULT_STRANGER_RATE
from hushgate.credentials.claims import one_to_one
from hushgate.diagnostics.calibration import FILES_TO_ENROL, Cohort, Comparisons, fit_calibration
from hushgate.encode.bundle import Verdict
from hushgate.encode.runtime import random_hyperplanes
from hushgate.matching.encoder_versions import newest_scheme
from hushgate.matching.thresholds import Thresholds
from hushgate.policy.populations import MIN_PEOPLE_PER_CLUSTER as MIN_PEOPLE
from hushgate.policy.threshold import Calibration, aimed_rate
from hushgate.rcph import CODE_BITS, Hasher
from hushgate_trainer import runs
from hushgate_trainer.aliases import Array
from hushgate_trainer.dpn.dataset import HELD_OUT_SHARE, Classes
from hushgate_trainer.dpn.train import CHECKPOINT, Trained
from hushgate_trainer.evaluation import hashed
from hushgate_trainer.evaluation.codes import Codes
from hushgate_trainer.intervals import Interval, paired_difference, share_interval
from hushgate_trainer.markdown import table

# From mean embeddings to logits.
Head = Callable[[Array], Array]

SCHEME = newest_scheme("face", "everyday")
EQUAL_STRANGER_RATE = 0.001
ADVICE: dict[Verdict, str] = {
    "better": "The trained head recognises more people, and lets in no more strangers.",
    "no gain": "Any difference is within the intervals, or is not a gain in both rows of "
    "recognition. Keep the default head.",
    "worse": "The trained head recognises fewer people or lets in more strangers. Keep the default "
    "head.",
    "too few to tell": f"A verdict needs {MIN_PEOPLE} held-out people, so about "
    f"{MIN_PEOPLE / HELD_OUT_SHARE:.0f} in all. Keep the default head.",
}


@dataclass(frozen=True)
class Row:
    default: Interval
    trained: Interval
    difference: Interval

    @classmethod
    def of(cls, default: Array, trained: Array) -> "Row":
        gain = paired_difference(default, trained)
        return cls(share_interval(default), share_interval(trained), gain)


@dataclass(frozen=True)
class HeadComparison:
    people: int
    probes: int
    recognised: Row
    strangers_let_in: Row
    # With each head's threshold set so that `EQUAL_STRANGER_RATE` of these strangers pass.
    recognised_at_equal_rate: Row

    @property
    def verdict(self) -> Verdict:
        gains = self.recognised.difference, self.recognised_at_equal_rate.difference
        if self.people < MIN_PEOPLE:
            return "too few to tell"
        if any(one.high < 0 for one in gains) or self.strangers_let_in.difference.low > 0:
            return "worse"
        return "better" if all(one.low > 0 for one in gains) else "no gain"

    def __str__(self) -> str:
        rows = {
            "Recognised at a badge site's thresholds": self.recognised,
            "Strangers let in at those": self.strangers_let_in,
            f"Recognised when {EQUAL_STRANGER_RATE:.1%} of strangers pass": (
                self.recognised_at_equal_rate
            ),
        }
        figures = table(
            ["In %, with 95% intervals", "Default head", "Trained head", "Difference"],
            [[name, one.default, one.trained, one.difference] for name, one in rows.items()],
        )
        return (
            "## The trained head against the default one\n\n"
            "The default head is fixed hyperplanes: it is not trained. Both were really hashed, on "
            f"{self.probes:,} photos of {self.people:,} test people.\n\n"
            f"{figures}\n\nVerdict: {self.verdict}. {ADVICE[self.verdict]}\n"
        )


@dataclass(frozen=True)
class MeasuredHead:
    calibration: Calibration
    comparison: HeadComparison


def measure_head(run: Path, trained: Trained) -> MeasuredHead:
    """Calibrate on the validation people and compare on the test people, once for these weights."""
    path = run / f"comparison-{runs.sha256_of(run / CHECKPOINT)[:12]}.json"
    return runs.cached(path, MeasuredHead, partial(_measure, trained))


def _measure(trained: Trained) -> MeasuredHead:
    dataset, width = trained.dataset, trained.dataset.val.items.shape[1]

    def fixed(means: Array) -> Array:
        return means @ random_hyperplanes(width)

    def learnt(means: Array) -> Array:
        return trained.model(torch.from_numpy(means)).detach().numpy()

    default = Thresholds("face", SCHEME, dataset.encoder_hash)
    own = Thresholds("face", SCHEME, "unknown")
    if len(dataset.val.unturned) < MIN_PEOPLE:
        calibration = hashed.calibrate(
            Codes(trained.model, dataset.val), "face", SCHEME, FILES_TO_ENROL
        )
    else:
        calibration = fit_calibration(own, CODE_BITS, *_hashed(learnt, dataset.val))
        if not default.is_calibrated:
            fitted = fit_calibration(default, min(width, CODE_BITS), *_hashed(fixed, dataset.val))
            default = replace(default, own=fitted)
    cohort, before = _hashed(fixed, dataset.test)
    _, after = _hashed(learnt, dataset.test)
    shares = _shares(before, default), _shares(after, replace(own, own=calibration))
    rows = map(Row.of, *shares)
    return MeasuredHead(
        calibration, HeadComparison(len(cohort.enrolled), len(cohort.held_out), *rows)
    )


def _hashed(head: Head, people: Classes) -> tuple[Cohort, Comparisons]:
    """Enrol some photos of each person, and probe with others. Every head gets the same ones."""
    random, enrolled = np.random.default_rng(0), []
    probes: list[tuple[int | None, Array]] = []
    for owner, person in enumerate(people.unturned[: hashed.CALIBRATION_CLASSES]):
        photos = people.items[people.starts[person] + random.permutation(people.sizes[person])]
        count = min(FILES_TO_ENROL, len(photos) - 1)
        enrolled.append(head(photos[:count].mean(axis=0, keepdims=True)))
        probes += [(owner, head(one[None])) for one in photos[count:][: hashed.CALIBRATION_QUERIES]]
    cohort = Cohort(enrolled, probes, ())
    return cohort, Comparisons.of(Hasher(replace(SCHEME, stretch_kib=0), hashed.KEY), cohort)


def _shares(compared: Comparisons, thresholds: Thresholds) -> tuple[Array, Array, Array]:
    """Return the rows of a `HeadComparison`, with one share for each person or pair of people."""
    aimed = aimed_rate(one_to_one(SCHEME), 1, DEFAULT_STRANGER_RATE)
    needed = np.array([[thresholds.needed(code, aimed)] for code in compared.codes])
    equal = np.quantile(compared.strangers(), 1 - EQUAL_STRANGER_RATE, method="higher") + 1
    weights = (compared.same / compared.same.sum(axis=0)).T
    at_site, at_equal = (weights @ (compared.hits >= one) for one in (needed, equal))
    pairs = ((at_site + at_site.T) / 2)[np.triu_indices(len(at_site), 1)]
    return at_site.diagonal(), pairs, at_equal.diagonal()
