"""A person: their stored record and credentials, a change to them, and what front ends show."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, structs

from hushgate.errors import RefusedError
from hushgate.records.modes import MODES, WALK_UP, Factor, Mode
from hushgate.support.limits import Count, check_time

Text = Annotated[str, Meta(max_length=1024)]
if TYPE_CHECKING:
    When = str | date | time
else:  # JSON has only text, and msgspec cannot choose among several types that are read from it.
    When = Annotated[str, Meta(max_length=1024, examples=["2030-01-31", "2030-01-31 17:00"])]

# All but the first are also the reasons that a door gives.
Status = Literal["active", "not_started", "expired", "consent_expired", "suspended", "offboarded"]

# What showing a card does: it opens a door, asks for a sample, or does neither.
CardUse = Literal["opens", "claims", "nothing"]


class Consent(Struct, frozen=True):
    time: datetime
    notice: str = ""
    purpose: str = "access control"
    term_days: Annotated[int, Meta(ge=1, le=36500)] | None = None
    explicit: bool = False

    def __post_init__(self) -> None:
        check_time(self.time)

    @property
    def ends(self) -> datetime | None:
        return None if self.term_days is None else self.time + timedelta(self.term_days)


class IssuedBadge(Struct, frozen=True):
    """What the site keeps of a badge. Only the badge itself can unwrap the record secret."""

    number: Count
    issued: datetime
    sequence: Count
    # Both are empty for an HG1 badge, whose text holds the record secret.
    tag: bytes = b""
    wrapped: bytes = b""


class Person(Struct, frozen=True):
    id: str
    number: Count
    name: str
    consent: Consent
    sequence: Count
    starts: date | None = None
    expires: date | None = None
    groups: tuple[str, ...] = ()
    card: str | None = None
    card_alone: bool = False
    code: str | None = None  # The Argon2id hash of their keypad code.
    # How often their lock-out has been cleared. A gate forgets failures under a lower count.
    lockout_resets: Count = 0
    # True if their face alone admits nobody. It stays so if the finger's credential is lost.
    needs_finger: bool = False
    employee_id: str | None = None
    # The site's times of day on `starts` and `expires`. Without one, that whole day counts.
    start_time: time | None = None
    end_time: time | None = None
    suspended: bool = False
    offboarded: datetime | None = None
    # The mode that an enrolment under format 2 removed without anyone's confirmation.
    lost_mode: str | None = None
    # Read them through `live_badges`.
    badges: tuple[IssuedBadge, ...] = ()
    badges_issued: Count = 0
    # When their end was entered. Grace never starts before it. If unknown, the next purge sets it.
    end_entered: datetime | None = None
    # When a roster said that they have left. They are suspended, and their grace period runs.
    left: datetime | None = None

    def __post_init__(self) -> None:
        for moment in filter(None, (self.offboarded, self.left)):
            check_time(moment)

    @property
    def local_start(self) -> datetime:
        return datetime.combine(self.starts or date.min, self.start_time or time.min)

    @property
    def local_end(self) -> datetime:
        return datetime.combine(self.expires or date.max, self.end_time or time.max)

    def as_leaver(self, when: datetime) -> "Person":
        """Return the record with nothing left in it that opens a door."""
        return structs.replace(
            self,
            offboarded=when,
            end_entered=max(when, self.end_entered or when),
            left=None,
            groups=(),
            card=None,
            card_alone=False,
            code=None,
            needs_finger=False,
            lost_mode=None,
            badges=(),
        )

    def live_badges(self, credentials: Iterable["Credential"]) -> tuple[IssuedBadge, ...]:
        """Formats 1 and 2 recorded no badge: a credential that needs one means an HG1 badge."""
        if self.badges_issued:
            return self.badges
        needing = (one for one in credentials if one.protection.factor is Factor.BADGE)
        first = min(needing, key=lambda one: one.sequence, default=None)
        return (IssuedBadge(1, first.enrolled, first.sequence),) if first else ()

    def card_use(self, credentials: Iterable["Credential"]) -> CardUse | None:
        if not self.card:
            return None
        if self.card_alone:
            return "opens"
        is_first = any(one.protection.factor is Factor.CARD for one in credentials)
        return "claims" if is_first else "nothing"

    def require_not_offboarded(self) -> None:
        if self.offboarded:
            hint = "Resume them if they have come back. Give a namesake an employee ID."
            raise RefusedError("offboarded", f"{self.name} has left.", hint)


class PersonChanges(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A field that is left out stays as it is, and None (null in JSON) clears one."""

    name: Text | UnsetType = UNSET
    employee_id: Text | UnsetType | None = UNSET
    groups: Annotated[Sequence[Text], Meta(max_length=1000)] | UnsetType = UNSET
    starts: When | UnsetType | None = UNSET
    expires: When | UnsetType | None = UNSET
    card: Text | UnsetType | None = UNSET
    card_alone: bool | UnsetType = UNSET
    code: Text | UnsetType | None = UNSET  # The digits of a keypad code.

    def given(self) -> dict[str, Any]:
        values = ((name, getattr(self, name)) for name in PersonChanges.__struct_fields__)
        return {name: value for name, value in values if value is not UNSET}

    def __repr__(self) -> str:
        """Name the fields only, since one may be a keypad code."""
        return f"PersonChanges({', '.join(self.given())})"


class Credential(Struct, frozen=True):
    """Describes one blob of digests."""

    person_id: str
    modality: str
    finger: str | None
    mode: str
    salt: bytes
    preset: str
    scheme_version: int
    encoder: str
    key_id: Count
    sequence: Count
    enrolled: datetime
    digest_bytes: int
    indexed: Count

    def __post_init__(self) -> None:
        check_time(self.enrolled)
        if self.mode not in MODES:
            raise ValueError("the mode is unknown")

    @property
    def protection(self) -> Mode:
        """The row of MODES that `mode` names."""
        return MODES[self.mode]

    @property
    def family(self) -> str:
        return family(self.encoder, self.preset, self.scheme_version, self.key_id)


def family(encoder: str, preset: str, scheme_version: int, key_id: int) -> str:
    """Name a family of credentials. Digests can be compared only within one."""
    return f"{encoder}/{preset}/{scheme_version}/{key_id}"


class CredentialView(Struct, frozen=True):
    modality: str
    finger: str | None
    mode: str
    preset: str
    enrolled: datetime

    @classmethod
    def of(cls, one: Credential, zone: tzinfo) -> "CredentialView":
        return cls(one.modality, one.finger, one.mode, one.preset, one.enrolled.astimezone(zone))

    def in_words(self) -> str:
        what = self.finger or self.modality
        return what if self.mode == WALK_UP.name else f"{what} + {self.mode}"


class BadgeView(Struct, frozen=True):
    number: int
    issued: datetime


class PersonView(Struct, frozen=True):
    """A person with no hash, salt or digest. `code` only says whether they have a keypad code."""

    person: str
    id: str
    number: int
    name: str
    consent: Consent
    sequence: int
    starts: date | None
    expires: date | None
    groups: tuple[str, ...]
    card: str | None
    card_alone: bool
    code: bool
    credentials: tuple[CredentialView, ...]
    employee_id: str | None
    start_time: time | None
    end_time: time | None
    suspended: bool
    offboarded: datetime | None
    status: Status
    badges: tuple[BadgeView, ...]
    left: datetime | None
    card_use: CardUse | None

    @classmethod
    def of(
        cls, person: Person, credentials: Sequence[Credential], status: Status, zone: tzinfo
    ) -> "PersonView":
        values: dict[str, Any] = structs.asdict(person) | {
            "person": person.name,
            "status": status,
            "code": bool(person.code),
            "card_use": person.card_use(credentials),
            "consent": structs.replace(person.consent, time=person.consent.time.astimezone(zone)),
            "offboarded": person.offboarded and person.offboarded.astimezone(zone),
            "left": person.left and person.left.astimezone(zone),
            "badges": tuple(
                BadgeView(one.number, one.issued.astimezone(zone))
                for one in person.live_badges(credentials)
            ),
            "credentials": tuple(CredentialView.of(one, zone) for one in credentials),
        }
        return cls(*(values[name] for name in cls.__struct_fields__))

    def ways_in(self) -> list[str]:
        """Name each kind of credential once."""
        ways = list(dict.fromkeys(one.in_words() for one in self.credentials))
        if self.card_use == "opens":
            ways.append("card")
        if self.code:
            ways.append("code")
        return ways

    def start_in_words(self) -> str:
        return _moment(self.starts, self.start_time)

    def end_in_words(self) -> str:
        return _moment(self.expires, self.end_time)

    def in_words(self) -> list[tuple[str, str]]:
        """Return the record as labels and texts, for people to read."""
        return [
            ("Name", self.name),
            ("Status", self.status.replace("_", " ")),
            *([("Left", f"{self.left.date()}, and is due to be erased")] if self.left else []),
            ("Employee ID", self.employee_id or "none"),
            ("Groups", ", ".join(self.groups) or "none"),
            ("Starts", self.start_in_words() or "no start"),
            ("Ends", self.end_in_words() or "no end"),
            ("Card", self.card or "none"),
            ("Badges", ", ".join(f"number {one.number}" for one in self.badges) or "none"),
            ("Gets in by", ", ".join(self.ways_in()) or "no credential"),
            ("Keypad number", str(self.number)),
            ("Person ID", self.id),
        ]


def _moment(day: date | None, at: time | None) -> str:
    return f"{day} {at:%H:%M}" if day and at else str(day or "")
