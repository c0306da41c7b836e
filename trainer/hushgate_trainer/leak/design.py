"""Defines an audit's settings and what it finds."""

from dataclasses import dataclass
from typing import Literal

import msgspec

from hushgate_trainer.intervals import Estimate

Remedy = Literal["none", "forget", "privacy"]

CONTROL = 50
MAX_DATA_SETS = 2000


# Settings at their defaults are not stored, so a run.json that lacks them still matches.
class Design(msgspec.Struct, frozen=True, omit_defaults=True):
    column: str
    imbalances: tuple[int, ...]
    data_sets: int
    models: int
    rows: int
    remedy_imbalance: int
    shuffles: int
    epsilon: float
    protocol: Literal["observed", "unrelated"] = "observed"
    # For each data set. With 0, each MPS has a baseline network that is trained as it is.
    paper_networks: int = 0

    def cases(self, with_remedies: bool) -> list[tuple[int, Remedy]]:
        imbalances = sorted({CONTROL, *self.imbalances, self.remedy_imbalance})
        cases: list[tuple[int, Remedy]] = [(one, "none") for one in imbalances]
        if with_remedies:
            cases += [(self.remedy_imbalance, "forget"), (self.remedy_imbalance, "privacy")]
        return cases


@dataclass(frozen=True)
class AttackResult:
    accuracy: Estimate
    # The mean accuracy with the data sets' labels shuffled, and the share of those as good.
    shuffled: float | None = None
    p_value: float | None = None
    # The accuracy under each shuffle. Every attack is given the same shuffles.
    by_shuffle: tuple[float, ...] = ()


# By attacker.
Attacks = dict[str, AttackResult]


@dataclass(frozen=True)
class Finding:
    imbalance: int
    remedy: Remedy
    accuracy: Estimate
    baseline_accuracy: Estimate | None
    # By what the attacker sees.
    attacks: dict[str, Attacks]


def split_name(imbalance: int) -> str:
    return f"{imbalance}/{100 - imbalance}"
