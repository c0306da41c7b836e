"""`Site`'s methods that enrol and verify."""

from __future__ import annotations

import builtins
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from hushgate.records.people import Credential
from hushgate.site.base import SiteBase
from hushgate.support.paths import PathLike
from hushgate.support.text import ignore

if TYPE_CHECKING:
    from hushgate.capture import Source
    from hushgate.credentials.badges import Badge
    from hushgate.diagnostics.calibration import Progress
    from hushgate.login import Prover
    from hushgate.matching.guided_capture import Prompt
    from hushgate.records.results import Enrolment, FailedEnrolment, Verification
    from hushgate.site.enrolment.capture import SampleCapture
    from hushgate.site.enrolment.choices import EnrolmentChoices
    from hushgate.site.enrolment.form import EnrolmentForm
    from hushgate.site.sources import Sources


class SampleMethods(SiteBase):
    def enroll(
        self,
        name: str,
        sources: Sources = (),
        *,
        modality: str | None = None,
        face: Sources = (),
        finger: Sources = (),
        which: str | None = None,
        dpi: float | None = None,
        replace: bool = False,
        allow_similar: bool = False,
        consent: bool = False,
        pin: str | None = None,
        badge: PathLike | Literal[True] | None = None,
        login: bool = False,
        chosen_by_face: bool = False,
        prompt: Prompt = ignore,
        mode: str | None = None,
        employee_id: str | None = None,
        drop_protection: bool = False,
    ) -> Enrolment:
        """Enrol one person, or add to them. Any refusal raises, and changes nothing.

        `badge` is a PNG file to write, or True to have it as the result's `badge`. Show the
        result's `warnings`. `drop_protection` confirms the loss of a PIN, badge or second factor.
        """
        from hushgate.credentials.protection import choose_protection
        from hushgate.site.enrolment import enrolling
        from hushgate.site.sources import SampleRequest

        kiosk = self._kiosk
        protection = choose_protection(
            pin=pin, badge=badge is not None, chosen_by_face=chosen_by_face, login=login, mode=mode
        )
        file = None if badge is None or badge is True else Path(badge)
        options = enrolling.EnrolOptions(
            which, replace, allow_similar, consent, protection, file, employee_id, drop_protection
        )
        request = SampleRequest(sources, modality, face, finger, dpi, prompt)
        return enrolling.enrol(kiosk, name, request, options)

    def protection_at_risk(
        self,
        name: str,
        sources: Sources = (),
        *,
        modality: str | None = None,
        face: Sources = (),
        finger: Sources = (),
        which: str | None = None,
        employee_id: str | None = None,
    ) -> str | None:
        """Return the mode that they would lose if these were enrolled with no factor, or None."""
        from hushgate.site.enrolment import enrolling
        from hushgate.site.sources import SampleRequest

        options = enrolling.EnrolOptions(which, True, False, False, employee_id=employee_id)
        request = SampleRequest(sources, modality, face, finger)
        mode = enrolling.protection_at_risk(self._kiosk, name, request, options)
        return mode.name if mode else None

    def add_samples(
        self,
        name: str,
        sources: Sources,
        *,
        modality: str | None = None,
        which: str | None = None,
        dpi: float | None = None,
        pin: str | None = None,
        badge: Source | Badge | None = None,
        allow_similar: bool = False,
        prompt: Prompt = ignore,
    ) -> Enrolment:
        """Give someone who is often refused one more credential, in the mode that they have."""
        from hushgate.site.enrolment import more_samples
        from hushgate.site.sources import SampleRequest

        request = SampleRequest(sources, modality, dpi=dpi, prompt=prompt)
        options = more_samples.Addition(which, pin, badge, allow_similar)
        return more_samples.add_samples(self._kiosk, name, request, options)

    def enrolment_choices(self) -> EnrolmentChoices:
        """Return the site's notice, groups and modalities, and this machine's own sensors."""
        from hushgate.site.enrolment.choices import enrolment_choices

        return enrolment_choices(self._kiosk)

    def begin_capture(self, modality: str | None = None) -> SampleCapture:
        """Gather samples one at a time, in memory, for `enrol_from_form`. Close it afterwards."""
        from hushgate.site.enrolment.capture import SampleCapture

        return SampleCapture(self._kiosk, modality)

    def check_enrolment_form(self, form: EnrolmentForm) -> None:
        """Raise what can be known before any sample is taken. Nothing is changed."""
        from hushgate.site.enrolment import form as enrolment_form

        enrolment_form.check_form(self._kiosk, form)

    def enrol_from_form(self, form: EnrolmentForm, capture: SampleCapture | None) -> Enrolment:
        """Save the details and the credential together, or nothing. A card needs no capture."""
        from hushgate.site.enrolment import form as enrolment_form

        return enrolment_form.save_form(self._kiosk, form, capture)

    def erase_unprotected(self, name: str) -> builtins.list[Credential]:
        """Erase the walk-up credentials that let them in without their PIN or badge."""
        from hushgate.site.enrolment.protection import erase_unprotected

        return erase_unprotected(self._kiosk, name)

    def enroll_from_dir(
        self,
        folder: PathLike,
        *,
        modality: str | None = None,
        which: str | None = None,
        dpi: float | None = None,
        replace: bool = False,
        allow_similar: bool = False,
        consent: bool = False,
        progress: Progress = iter,
    ) -> builtins.list[Enrolment | FailedEnrolment]:
        """Enrol each `<name>/`, or else each `<name>.jpg`. Only a SiteError stops the others."""
        from hushgate.site.enrolment import enrolling
        from hushgate.site.sources import SampleRequest

        request = SampleRequest(modality=modality, dpi=dpi)
        options = enrolling.EnrolOptions(which, replace, allow_similar, consent)
        return enrolling.enrol_folder(self._kiosk, folder, request, options, progress)

    def verify(
        self,
        sources: Sources = (),
        *,
        name: str | None = None,
        modality: str | None = None,
        face: Sources = (),
        finger: Sources = (),
        dpi: float | None = None,
        pin: str | None = None,
        badge: Source | Badge | None = None,
        prompt: Prompt = ignore,
        door: str | None = None,
    ) -> Verification:
        """Decide on one presentation: among everyone, or against the claimed `name` or `badge`.

        The rules are those of `door`, or else of this machine's own.
        """
        from hushgate.site import verifying
        from hushgate.site.sources import SampleRequest

        request = SampleRequest(sources, modality, face, finger, dpi, prompt)
        return verifying.verify(self.device, request, name, pin, badge, door)

    def verify_each(
        self,
        sources: Sources,
        *,
        name: str | None = None,
        modality: str | None = None,
        dpi: float | None = None,
        pin: str | None = None,
        badge: Source | Badge | None = None,
        door: str | None = None,
    ) -> Iterator[Verification]:
        """Decide on each file alone, in order. A folder stands for its files."""
        from hushgate.capture import expand
        from hushgate.site.sources import listed

        decide = partial(
            self.verify, name=name, modality=modality, dpi=dpi, pin=pin, badge=badge, door=door
        )
        return (decide(one) for one in expand(listed(sources)))

    def needs_pin(self, name: str, modality: str | None = None) -> bool:
        from hushgate.site import verifying

        return verifying.needs_pin(self.store, name, modality)

    def verify_needs_pin(
        self,
        sources: Sources = (),
        *,
        name: str | None = None,
        modality: str | None = None,
        face: Sources = (),
        finger: Sources = (),
        badge: Source | Badge | None = None,
    ) -> bool:
        """Return True if `verify` with these arguments must also be given a PIN."""
        from hushgate.site import verifying
        from hushgate.site.sources import SampleRequest

        if name is None or badge is not None:
            return False
        request = SampleRequest(sources, modality, face, finger)
        return verifying.request_needs_pin(self.store, name, request)

    def prover(
        self,
        sources: Sources,
        *,
        badge: Source | Badge,
        verifier: str,
        modality: str | None = None,
        dpi: float | None = None,
        prompt: Prompt = ignore,
    ) -> Prover:
        """Release the person's login secret. Raises NoMatchError unless sample and badge fit."""
        from hushgate.site import verifying
        from hushgate.site.sources import SampleRequest

        request = SampleRequest(sources, modality, dpi=dpi, prompt=prompt)
        return verifying.prover(self.device, request, badge, verifier)
