"""`Site`'s methods for models and diagnostics."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from hushgate.config.site import EncoderSettings
from hushgate.diagnostics.audit import DEFAULT_EFFORT, DEFAULT_PEOPLE
from hushgate.site.base import SiteBase
from hushgate.support.paths import PathLike
from hushgate.support.text import ignore

if TYPE_CHECKING:
    from hushgate.diagnostics.audit.study import Audit
    from hushgate.diagnostics.calibration import Measurement, Progress
    from hushgate.diagnostics.doctor import Report
    from hushgate.matching.capture_check import CaptureTable
    from hushgate.site.theft import Theft


class DiagnosticMethods(SiteBase):
    def doctor(self, *, repair: bool = False) -> Report:
        """Check models, key and store. `repair` first rebuilds the search index."""
        from hushgate.diagnostics.doctor import examine
        from hushgate.site.repair import repair_store

        if repair:
            repair_store(self.device)
        return examine(self.folder, self.store, self._config, self.device.door_rules)

    def theft(self) -> Theft:
        """Say in words what a thief would get, given the key's custody and the modes in use."""
        from hushgate.site.theft import theft

        return theft(self.device)

    def models(self) -> tuple[EncoderSettings, ...]:
        """Return the pinned encoders. Raises SiteError if any of the site's models changed."""
        self._config.liveness()
        for matcher in self._config.matchers_in_use():
            matcher.check()
        return self.settings.encoders

    def calibrate(
        self,
        folder: PathLike,
        *,
        modality: str | None = None,
        apply: bool = False,
        progress: Progress = iter,
    ) -> Measurement:
        """Measure error rates on `folder/<person>/<files>`; `apply` sets the threshold by them."""
        from hushgate.site import models

        device = self._kiosk if apply else self.device
        return models.calibrate(device, folder, modality, progress, apply=apply)

    def audit(
        self,
        folder: PathLike,
        *,
        modality: str | None = None,
        people: int = DEFAULT_PEOPLE,
        effort: int = DEFAULT_EFFORT,
        tell: Callable[[str], None] = ignore,
    ) -> Audit:
        """Price a theft, on throw-away enrolments of `folder/<person>/<files>`."""
        from hushgate.diagnostics.audit.study import study
        from hushgate.site.sources import person_folders

        return study(self.matcher(modality), person_folders(folder)[:people], 2**effort, tell)

    def capture_table(
        self,
        good: PathLike,
        bad: PathLike,
        out: PathLike,
        *,
        modality: str | None = None,
        liveness: bool = True,
    ) -> CaptureTable:
        """Write a CSV of measurements, with no names, for training a capture check."""
        from hushgate.site import models

        return models.capture_table(self.device, good, bad, out, modality, liveness=liveness)

    def set_capture_check(self, bundle: PathLike | None, *, modality: str | None = None) -> None:
        """Let a bundle decide what is unusable. None brings the fixed thresholds back."""
        from hushgate.site import models

        models.set_capture_check(self._kiosk, bundle, modality)
