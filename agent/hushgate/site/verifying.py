"""Asks the authenticator about an operator's samples, and puts its outcome into words."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from hushgate.capture import Source, expand
from hushgate.credentials.badge_pictures import as_badge
from hushgate.credentials.badges import Badge
from hushgate.credentials.claims import Claim
from hushgate.credentials.keypad_codes import check_digits
from hushgate.device.context import DeviceContext
from hushgate.errors import NoMatchError, RefusedError, SiteError, UnusableSampleError, UsageError
from hushgate.login import Prover
from hushgate.matching.authenticator import (
    LOCKED_OUT,
    Authenticator,
    Denied,
    Failed,
    Granted,
    Outcome,
    Pending,
)
from hushgate.matching.encoder_versions import EncoderVersions
from hushgate.matching.recognition import release_secret, uses_factor
from hushgate.policy.rules import DENIALS
from hushgate.records.modes import Factor
from hushgate.records.people import Person
from hushgate.records.results import Decision, Verification
from hushgate.site.base import SiteBase
from hushgate.site.doors import denial_at, require_door
from hushgate.site.sources import Parts, SampleRequest, Sources, label_of, listed, take_samples
from hushgate.store.lookup import require_person

NOBODY_WALKS_UP = "Nobody here is known by a sample alone: give their badge, or say who it is."


class VerifyMethods(SiteBase):
    def verify(
        self,
        sources: Sources = (),
        *,
        name: str | None = None,
        pin: str | None = None,
        badge: Source | Badge | None = None,
        door: str | None = None,
        **samples: Any,
    ) -> Verification:
        """Decide on one presentation: among everyone, or against the claimed `name` or `badge`.

        The rules are those of `door`, or else of this machine's own. The other options are the
        fields of `SampleRequest`.
        """
        device, request = self.device, SampleRequest(sources, **samples)
        authenticator = _authenticator_at(device, door)
        parts = request.by_matcher(device.config)
        label = ", ".join(label_of(file) for files in parts.values() for file in files)
        schemes = (one.scheme for matcher in parts for one in EncoderVersions(matcher).matchers)
        if name is None and badge is None and not any(one.most_indexed for one in schemes):
            hint = "Say who it should be."
            raise UsageError("needs_name", "The strict preset cannot search.", hint)
        if pin is not None and (name is None or badge is not None):
            raise UsageError("bad_options", "A PIN goes with a name, and not with a badge.")
        try:
            outcome = _authenticate(device, authenticator, request, parts, name, pin, badge)
        except UnusableSampleError as error:
            return Verification(label, Decision.UNUSABLE, error.reason, str(error))
        result = _in_words(label, outcome)
        if name is None and badge is None and self.store.has_salted() and not self.store.families():
            return replace(result, message=f"{result.message} {NOBODY_WALKS_UP}")
        return result

    def verify_each(self, sources: Sources, **options: Any) -> Iterator[Verification]:
        """Decide on each file alone, in order. A folder stands for its files."""
        return (self.verify(one, **options) for one in expand(listed(sources)))

    def needs_pin(self, name: str, modality: str | None = None) -> bool:
        return uses_factor(self.store, require_person(self.store, name), Factor.PIN, modality)

    def verify_needs_pin(
        self,
        sources: Sources = (),
        *,
        name: str | None = None,
        badge: Source | Badge | None = None,
        **samples: Any,
    ) -> bool:
        """Return True if `verify` with these arguments must also be given a PIN."""
        if name is None or badge is not None:
            return False
        given = SampleRequest(sources, **samples).by_modality()
        return any(self.needs_pin(name, modality) for modality, files in given if listed(files))

    def prover(
        self, sources: Sources, *, badge: Source | Badge, verifier: str, **options: Any
    ) -> Prover:
        """Release the person's login secret. Raises NoMatchError unless sample and badge fit."""
        device, request = self.device, SampleRequest(sources, **options)
        claimed = device.authenticator.present_badge(as_badge(badge, request.prompt, device.clock))
        for matcher, files in request.by_matcher(device.config).items():
            samples = take_samples(matcher, files, request, device.clock, enrolling=False).samples
            if isinstance(claimed, Failed):
                continue
            match device.authenticator.present_samples({matcher: samples}, claimed.claim):
                case Denied(reason=reason):
                    raise RefusedError(reason, DENIALS[reason])
                case Granted():
                    codes = EncoderVersions(matcher).codes(samples)
                    if secret := release_secret(device.store, claimed.claim, codes):
                        return Prover(secret, verifier)
        raise NoMatchError("not_recognised", "Not recognised.")


def _authenticator_at(device: DeviceContext, door: str | None) -> Authenticator:
    if door is None:
        return device.authenticator
    denial = partial(denial_at, device, require_door(device, door))
    return Authenticator(device.store, device.lockouts, denial)


def _authenticate(
    device: DeviceContext,
    authenticator: Authenticator,
    request: SampleRequest,
    parts: Parts,
    name: str | None,
    pin: str | None,
    badge: Source | Badge | None,
) -> Outcome:
    named = None if name is None else require_person(device.store, name)
    claimed: Pending | Failed | None = None
    if named:  # A name says as much as a card does.
        has_card = uses_factor(device.store, named, Factor.CARD)
        claimed = Pending(Claim(named, Factor.CARD if has_card else None))
    if badge is not None:
        claimed = authenticator.present_badge(as_badge(badge, request.prompt, device.clock), named)
    if pin is not None:
        check_digits(pin)
    samples = {
        matcher: take_samples(matcher, files, request, device.clock, enrolling=False).samples
        for matcher, files in parts.items()
    }
    # After the samples, so that an unusable one costs no try at the PIN.
    if named and pin is not None:
        claimed = authenticator.present_pin(named, pin)
    if isinstance(claimed, Failed):
        return claimed
    outcome = authenticator.present_samples(samples, claimed.claim if claimed else None)
    if named and pin is not None and isinstance(outcome, Failed):
        _log_wrong_pin(device, named)
    return outcome


def _log_wrong_pin(device: DeviceContext, person: Person) -> None:
    """Log it as a gate would, since it counts towards the same lock-out."""
    with suppress(SiteError):
        device.events.append("denied", "not_recognised", person_id=person.id)
        if device.lockouts.has_too_many_failures(person):
            device.events.append("alarm", LOCKED_OUT, person_id=person.id)


def _in_words(source: str, outcome: Outcome) -> Verification:
    if isinstance(outcome, Failed):
        if outcome.reason == LOCKED_OUT:
            return Verification(source, Decision.DENIED, LOCKED_OUT, DENIALS[LOCKED_OUT])
        if outcome.reason == "ambiguous":
            message = "Two people match equally well. Say who it should be."
            return Verification(source, Decision.NO_MATCH, "ambiguous", message)
        return Verification(source, Decision.NO_MATCH, "not_recognised", "Not recognised.")
    name, id_ = outcome.person.name, outcome.person.id
    if isinstance(outcome, Granted):
        return Verification(source, Decision.MATCH, "recognised", f"Recognised {name}.", name, id_)
    reason = outcome.reason if isinstance(outcome, Denied) else "finger_needed"
    message = f"Recognised {name}, but refused. {DENIALS[reason]}"
    return Verification(source, Decision.DENIED, reason, message, name, id_)
