"""The modes of a credential. Other code asks a mode's row, and never compares its name."""

from dataclasses import dataclass
from enum import StrEnum


class Factor(StrEnum):
    """What a person presents before their sample, to say who they are."""

    PIN = "pin"
    BADGE = "badge"
    # These two are no secret.
    FACE = "face"
    CARD = "card"


@dataclass(frozen=True)
class Stretching:
    """An Argon2id cost. Digests depend on it, so it is not one of libsodium's named levels."""

    passes: int
    memory_bytes: int


@dataclass(frozen=True)
class Mode:
    # It is stored, and is an input of the hashing key.
    name: str
    # A searchable credential is indexed. Any other has a salt, and needs a claim.
    is_searchable: bool = False
    factor: Factor | None = None
    stretching: Stretching | None = None
    # True if a thief with the store and its key learns nothing of the sample.
    survives_theft: bool = False
    # The one modality that it is for, if it is not for all.
    modality: str | None = None

    def is_for(self, modality: str) -> bool:
        return self.modality in (None, modality)


WALK_UP = Mode("walk-up", is_searchable=True)
BY_NAME = Mode("name")
CHOSEN_BY_FACE = Mode("chosen-by-face", factor=Factor.FACE, modality="finger")
CARD_FIRST = Mode("card-first", factor=Factor.CARD)
PIN = Mode("pin", factor=Factor.PIN, stretching=Stretching(2, 64 * 2**20))
BADGE = Mode("badge", factor=Factor.BADGE, survives_theft=True)

MODES = {mode.name: mode for mode in (WALK_UP, BY_NAME, CHOSEN_BY_FACE, CARD_FIRST, PIN, BADGE)}


def plain_mode(*, can_search: bool) -> Mode:
    """Return the mode of a credential that needs no factor."""
    return WALK_UP if can_search else BY_NAME
