"""What a Site's methods return. None holds a score: a score would guide a hill-climbing attack."""

from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from enum import StrEnum
from typing import Self

from hushgate.errors import HushgateError
from hushgate.records.people import Credential, Person, PersonView, Status


class Decision(StrEnum):
    MATCH = "match"
    NO_MATCH = "no_match"
    UNUSABLE = "unusable"
    DENIED = "denied"


@dataclass(frozen=True)
class Verification:
    """True only for a match."""

    source: str
    decision: Decision
    reason: str
    message: str
    person: str | None = None
    person_id: str | None = None

    def __bool__(self) -> bool:
        return self.decision is Decision.MATCH


@dataclass(frozen=True)
class Skipped:
    """A file that was left out, and why."""

    source: str
    reason: str
    message: str


@dataclass(frozen=True)
class Notice:
    reason: str
    message: str


@dataclass(frozen=True)
class Enrolment:
    person: Person
    samples: int
    skipped: tuple[Skipped, ...]
    # The PNG that `badge=True` asks for. It holds the badge's secret: show it once.
    badge: bytes | None = field(default=None, repr=False)
    # What the operator should be told, such as a protection that was lost.
    warnings: tuple[Notice, ...] = ()
    # The same badge as text, for a front end that draws it in another way.
    badge_text: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class NewBadge:
    person: Person
    number: int
    # As in `Enrolment`. Both are None if the badge was written to a file.
    badge: bytes | None = field(repr=False)
    badge_text: str | None = field(repr=False)
    warnings: tuple[Notice, ...] = ()


@dataclass(frozen=True)
class Removal:
    """The numbers of the badges that were cancelled, and the credentials that were erased."""

    person: Person
    badges: tuple[int, ...]
    credentials: tuple[Credential, ...]


@dataclass(frozen=True)
class FailedEnrolment:
    """One person of a batch who was not enrolled. Always false."""

    name: str
    error: HushgateError

    def __bool__(self) -> bool:
        return False


class HoldsSheet:
    """A batch's result. `badge_sheet` is no field, so that no repr or JSON of it holds a badge."""

    # The PDF that `badges=True` asks for, unless nobody was enrolled. Nothing can make it again.
    badge_sheet: bytes | None = None

    def with_sheet(self, sheet: bytes | None) -> Self:
        object.__setattr__(self, "badge_sheet", sheet)
        return self


class Enrolments(list[Enrolment | FailedEnrolment], HoldsSheet):
    """One result for each person of a batch, in order."""


@dataclass(frozen=True)
class Listing:
    person: Person
    credentials: tuple[Credential, ...]
    status: Status = "active"
    zone: tzinfo = field(default=UTC, repr=False, compare=False)

    def view(self) -> PersonView:
        return PersonView.of(self.person, self.credentials, self.status, self.zone)
