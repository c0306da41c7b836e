"""What pairing and syncing return."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from hushgate.errors import HushgateError
from hushgate.records.people import Person
from hushgate.sync.messages import Kind


@dataclass(frozen=True)
class Transfer:
    """One update or receipt. False if it was refused.

    One that was not refused may have a warning in `reason` and `message`: the two machines have
    different formats, or the kiosk's log could not take a receipt's events.
    """

    kind: Kind
    outcome: Literal["written", "applied", "repeated", "refused"]
    door: str | None = None
    file: str | None = None
    people: int = 0
    revocations: int = 0
    events: int = 0
    reason: str | None = None
    message: str | None = None
    # How many people an update takes from this door without erasing them.
    removed: int = 0

    def __bool__(self) -> bool:
        return self.outcome != "refused"

    def with_warning(self, warning: HushgateError | None) -> "Transfer":
        return replace(self, reason=warning.reason, message=str(warning)) if warning else self

    @classmethod
    def refusal(cls, kind: Kind, error: HushgateError, door: str | None = None) -> "Transfer":
        return cls(kind, "refused", door, reason=error.reason, message=str(error))


@dataclass(frozen=True)
class RevocationStatus:
    kind: str
    subject: str
    time: datetime
    confirmed: bool


@dataclass(frozen=True)
class GateStatus:
    """Its times are in the site's time zone."""

    door: str
    id: str
    paired: datetime
    last_contact: datetime | None
    up_to_date: bool
    fault: str | None
    revocations: tuple[RevocationStatus, ...]
    # True until it is heard to follow the kiosk's key after a rotation.
    follows_old_key: bool = False
    # Says which machine to upgrade, if the gate and the kiosk have different formats.
    advice: str | None = None


@dataclass(frozen=True)
class Candidate:
    """A gate that has answered an invitation, and the code that both machines should show."""

    door: str
    id: str
    code: str
    # Only at the kiosk: what to type at the gate once the kiosk has accepted it.
    confirmation: str | None = None


@dataclass(frozen=True)
class Exposure:
    """What a thief has of someone: any of face, finger, image, card and code."""

    person: Person
    exposed: tuple[str, ...]
