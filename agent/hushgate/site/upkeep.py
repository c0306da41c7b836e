"""Checks and repairs a site, and tunes its encoders to its own samples."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from hushgate.config.site import EncoderSettings, editing_settings
from hushgate.device.provisioning import as_setting, entry_identity
from hushgate.device.rewriting import rewrite_store
from hushgate.diagnostics.audit.study import DEFAULT_EFFORT, DEFAULT_PEOPLE, Audit, study
from hushgate.diagnostics.calibration import Measurement, Progress, measure
from hushgate.diagnostics.doctor import Report, examine, searches
from hushgate.diagnostics.health import Health, assess
from hushgate.diagnostics.theft import Theft, is_pan_private, theft_of
from hushgate.encode import MODALITIES
from hushgate.errors import SiteError
from hushgate.matching.matcher import Matcher
from hushgate.site.base import SiteBase
from hushgate.site.sources import person_folders
from hushgate.support.files import locked_folder
from hushgate.support.paths import PathLike
from hushgate.support.text import ignore

if TYPE_CHECKING:  # Capture checks load the image and model libraries, so they are imported late.
    from hushgate.matching.capture_check import CaptureTable


class DiagnosticMethods(SiteBase):
    def doctor(self, *, repair: bool = False) -> Report:
        """Check models, key and store. `repair` first rebuilds the search index."""
        if repair:
            self._repair_store()
        return examine(self.device)

    def health(self) -> Health:
        """Return what is wrong now, as last heard. It is quick, and asks no gate."""
        return assess(self.device)

    def watching_health(self) -> AbstractContextManager[None]:
        """At a kiosk, ask the gates and record each change of health, while the block runs."""
        from hushgate.diagnostics.watch import watching  # It loads the door's drivers.

        return watching(self.device)

    def _repair_store(self) -> None:
        """Rebuild the index. If a page is unreadable, copy everything else into a new file."""
        try:
            self.store.rebuild_index()
            if not self.store.check():
                return
        except SiteError as error:
            if error.reason != "store_damaged":
                raise
        self.store.close()
        rewrite_store(self.folder, self.device.key)

    def theft(self) -> Theft:
        """Say in words what a thief would get, given the key's custody and the modes in use."""
        return theft_of(self.folder, self.store)

    def models(self) -> tuple[EncoderSettings, ...]:
        """Return the pinned encoders. Raises SiteError if any of the site's models changed."""
        self.device.config.liveness()
        for matcher in self.device.config.matchers_in_use():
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
        matcher = (self._kiosk if apply else self.device).config.matcher(modality)
        is_search = searches(matcher, self.settings, self.store)
        result = measure(matcher, person_folders(folder), progress, is_search=is_search)
        if apply:
            self._set_encoder_key(matcher, "calibration", msgspec.to_builtins(result.calibration))
        return result

    def audit(
        self,
        folder: PathLike,
        *,
        modality: str | None = None,
        people: int = DEFAULT_PEOPLE,
        effort: int = DEFAULT_EFFORT,
        tell: Callable[[str], None] = ignore,
    ) -> Audit:
        """Measure what a thief would get, on throw-away enrolments of `folder/<person>/<files>`."""
        matcher, folders = self.matcher(modality), person_folders(folder)[:people]
        is_private = is_pan_private(self.settings, self.store)
        return study(matcher, folders, 2**effort, tell, is_pan_private=is_private)

    def capture_table(
        self,
        good: PathLike,
        bad: PathLike,
        out: PathLike,
        *,
        modality: str | None = None,
        liveness: bool = True,
    ) -> "CaptureTable":
        """Write a CSV of measurements, with no names, for training a capture check."""
        from hushgate.matching.capture_check import check_is_measured, write_table

        pinned = self.matcher(modality).settings
        check_is_measured(pinned.modality)
        encoder = MODALITIES[pinned.modality].load(pinned.model_folder(self.folder))
        scores = self.device.config.liveness() if liveness else None
        return write_table(encoder, scores, [Path(good)], [Path(bad)], Path(out))

    def set_capture_check(self, bundle: PathLike | None, *, modality: str | None = None) -> None:
        """Let a bundle decide what is unusable. None brings the fixed thresholds back."""
        from hushgate.matching.capture_check import check_is_measured, load_quality_check
        from hushgate.tabular.model import TableModel

        matcher = self._kiosk.config.matcher(modality)
        if bundle is None:
            return self._set_encoder_key(matcher, "capture_check", None)
        check_is_measured(matcher.modality)
        model = TableModel(Path(bundle), self.settings.signer)
        load_quality_check(model, matcher.modality, self.device.config.liveness)
        place = as_setting(Path(bundle), self.folder)
        return self._set_encoder_key(matcher, "capture_check", place, model.manifest.signer)

    def _set_encoder_key(
        self, matcher: Matcher, key: str, value: object, signer: str | None = None
    ) -> None:
        """Set a key of the matcher's entry in site.toml. None removes it."""
        self._config.require_no_mistake()
        with locked_folder(self.folder), editing_settings(self.folder) as document:
            if signer:
                document.setdefault("signer", signer)
            for entry in document["encoders"]:
                if entry_identity(entry) == matcher.settings.identity:
                    entry.pop(key, None)
                    if value is not None:
                        entry[key] = value
        self.device.config.refresh()
