"""The Site: every verb of the command line, with typed results."""

import threading
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Self

import msgspec

from hushgate.calibration import Measurement, Progress, measure
from hushgate.capture.live import LiveSource
from hushgate.doctor import Report, examine
from hushgate.files import locked_folder
from hushgate.gate.service import run_gate
from hushgate.gate.warden import Listener
from hushgate.opened import PathLike, site_folder
from hushgate.provision import provision
from hushgate.settings import EncoderSettings, editing_settings
from hushgate.site.records import RecordVerbs
from hushgate.site.samples import SampleVerbs, person_folders
from hushgate.state import editing_state, utc_now


class Site(SampleVerbs, RecordVerbs):
    """A folder with settings, a key and a store. Models load on first use and stay loaded."""

    @classmethod
    def init(
        cls,
        folder: PathLike | None = None,
        *,
        modality: str,
        models: PathLike | None = None,
        preset: str | None = None,
        announce: Callable[[str], None] = lambda message: None,
    ) -> Self:
        """Make a site, or add a modality to one. `announce` hears of any download first."""
        folder = site_folder(folder)
        provision(folder, modality, None if models is None else Path(models), preset, announce)
        return cls(folder)

    def doctor(self, *, repair: bool = False) -> Report:
        """Check models, key and store. `repair` first rebuilds the search index."""
        if repair:
            self.store.rebuild_index()
        return examine(self.folder, self.store, self._matchers.values())

    def models(self) -> tuple[EncoderSettings, ...]:
        """The pinned encoders. Raises SiteError if the models of one have changed."""
        for matcher in self._matchers.values():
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
        matcher = self.matcher(modality)
        measurement = measure(matcher, person_folders(folder), progress)
        if apply:
            with locked_folder(self.folder), editing_settings(self.folder) as document:
                for entry in document["encoders"]:
                    if entry["hash"] == matcher.settings.hash:
                        entry["calibration"] = msgspec.to_builtins(measurement.calibration)
            matcher.settings = msgspec.structs.replace(
                matcher.settings, calibration=measurement.calibration
            )
        return measurement

    def gate(
        self,
        sources: Sequence[str | LiveSource] = (),
        *,
        listener: Listener = lambda event, words: None,
        stop: threading.Event | None = None,
    ) -> None:
        """Drive the door until `stop` is set, or every source has ended."""
        run_gate(self, sources, listener, stop or threading.Event())

    def reset_clock(self) -> datetime:
        """Trust the present time, after a clock that ran ahead has been put back."""
        with editing_state(self.folder) as state:
            state.latest_time = now = utc_now()
            state.failures = {id_: one for id_, one in state.failures.items() if one.last <= now}
        self._log_change("clock_reset")
        return now

    # The command line's spellings. They come last, where `list` can hide no annotation.
    enrol = SampleVerbs.enroll
    list = RecordVerbs.people
