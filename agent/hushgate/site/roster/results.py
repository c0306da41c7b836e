"""What reading and applying a roster returns. `msgspec.to_builtins` makes it fit for JSON."""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec import Struct

# Told the stage, "people" or "photos", how many are done, and how many there are.
RosterProgress = Callable[[str, int, int], None]


class RowFault(Struct, frozen=True):
    line: int
    name: str
    message: str
    reason: str = "bad_roster"


@dataclass(frozen=True)
class FieldChange:
    """The values are written as an export writes them."""

    field: str
    before: str
    after: str


@dataclass(frozen=True)
class RosterChange:
    line: int
    person: str
    person_id: str
    added: bool
    fields: tuple[str, ...]
    details: tuple[FieldChange, ...] = ()


@dataclass(frozen=True)
class RosterPhoto:
    """One person's pictures. `reason` is "enrolled", "to_enrol" in a dry run, or a failure."""

    line: int
    person: str
    person_id: str
    files: tuple[str, ...]
    reason: str = "to_enrol"
    message: str = ""
    exit_code: int = 0


@dataclass(frozen=True)
class RosterResult:
    """False if any row is bad, and then nothing was changed."""

    changes: tuple[RosterChange, ...]
    faults: tuple[RowFault, ...]
    ignored_columns: tuple[str, ...]
    applied: bool
    # What a row asked for and did not get. Line 0 is the whole file.
    warnings: tuple[RowFault, ...] = ()
    photos: tuple[RosterPhoto, ...] = ()

    def __bool__(self) -> bool:
        return not self.faults


@dataclass(frozen=True)
class RosterColumn:
    heading: str
    field: str | None
    # True if it may say who has left, so that it must be mapped or ignored.
    needs_choice: bool = False


@dataclass(frozen=True)
class RosterPreview:
    columns: tuple[RosterColumn, ...]
    sample_rows: tuple[tuple[str, ...], ...]
    rows: int
    # What a column can be mapped to.
    fields: tuple[str, ...]
