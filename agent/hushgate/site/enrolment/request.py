"""What an enrolment asks for. Python, the command line, the console and rosters all build one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from hushgate.capture import Source
from hushgate.credentials.badges import Badge
from hushgate.credentials.protection import Protection, choose_protection
from hushgate.encode import MODALITIES
from hushgate.errors import UsageError
from hushgate.matching.matcher import Matcher
from hushgate.records.modes import Factor
from hushgate.records.people import PersonChanges
from hushgate.site.sources import Parts, SampleRequest
from hushgate.support.paths import PathLike

# One for each face or finger that a modality's samples show. None is no label.
Labels = tuple[str | None, ...]


@dataclass(frozen=True)
class EnrolmentRequest(SampleRequest):
    # A finger's label. For several fingers, one each, in the order of their first prints.
    which: str | Sequence[str] | None = None
    replace: bool = False
    allow_similar: bool = False
    consent: bool = False
    employee_id: str | None = None
    # With these, the person must be new, and they are saved together with the credential.
    details: PersonChanges | None = None
    pin: str | None = field(default=None, repr=False)
    # A PNG file for a new badge, or True to have it as the result's `badge`.
    badge: PathLike | Literal[True] | None = None
    # The badge that they already have. Their new samples are stored under it.
    with_badge: Source | Badge | None = field(default=None, repr=False)
    card_first: bool = False
    login: bool = False
    chosen_by_face: bool = False
    mode: str | None = None
    # True if the operator has agreed that a PIN, badge or second factor may be lost.
    drop_protection: bool = False
    # True if the operator has agreed that what the old badge also covered is erased with it.
    erase_others: bool = False

    def new_protection(self) -> Protection:
        """Return the mode with a fresh salt and, for a badge, a fresh record secret."""
        if self.badge is not None and self.with_badge is not None:
            raise UsageError("bad_options", "Give their present badge or ask for a new one.")
        given = {
            Factor.PIN: self.pin is not None,
            Factor.BADGE: self.badge is not None or self.with_badge is not None,
            Factor.FACE: self.chosen_by_face,
            Factor.CARD: self.card_first,
        }
        return choose_protection(given, self.pin, login=self.login, mode=self.mode)

    def labels(self, parts: Parts) -> dict[Matcher, Labels]:
        """Give `which` to the modalities that have such labels."""
        which = (self.which,) if isinstance(self.which, str) else tuple(self.which or ())
        if len(set(which)) < len(which):
            raise UsageError("bad_finger", "A finger is named twice.", "Name each finger once.")
        labels: dict[Matcher, Labels] = {}
        unknown = list(which)
        for matcher in parts:
            kind = MODALITIES[matcher.modality]
            known = tuple(one for one in which if one in (*kind.labels, *kind.further_labels))
            labels[matcher] = known or (None,)
            unknown = [one for one in unknown if one not in known]
        if unknown:
            problem = f"These samples cannot be labelled {unknown[0]!r}."
            raise UsageError("bad_finger", problem, "Label a fingerprint, such as right-index.")
        return labels
