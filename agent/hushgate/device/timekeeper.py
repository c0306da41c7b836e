"""Says what time it is at this machine's door, and how long its kiosk has been silent."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from hushgate.config.gate import DEFAULT_OFFLINE_HOURS
from hushgate.device.configuration import Configuration
from hushgate.device.link import read_link, save_link
from hushgate.device.state import State, StateFile
from hushgate.policy.timekeeping import ClockStatus, KioskTime, judge
from hushgate.store import Store
from hushgate.support.clock import Clock, Reading

SAVING_STEP = timedelta(minutes=1)


class Timekeeper:
    """An update brings the kiosk's time with it, which outdates what the state says of the time."""

    def __init__(self, config: Configuration, state: StateFile, clock: Clock) -> None:
        self._config, self._state, self._clock = config, state, clock

    def status(self) -> ClockStatus:
        """Raises SiteError if the state is damaged."""
        self._config.refresh()
        reading = self._clock.reading()
        limit = timedelta(hours=self._config.settings.gate.max_offline_hours) or None
        return judge(reading.time, *self._known(self._state.read(), reading), limit)

    def kiosk_time(self, reading: Reading) -> KioskTime | None:
        self._config.refresh()
        return self._known(self._state.read(), reading)[1]

    def save(self) -> None:
        """Keep the time for the next start. It writes once a minute, and after an update."""
        state, reading = self._state.read(), self._clock.reading()
        latest, kiosk = self._known(state, reading)
        is_saved = latest is not None and reading.time < latest.replace(second=0) + SAVING_STEP
        if kiosk:
            saved = state.kiosk_time
            is_saved &= bool(
                saved
                and replace(saved, bound=kiosk.bound) == kiosk
                and kiosk.bound.time < saved.bound.time + SAVING_STEP
            )
        if not is_saved:
            with self._state.editing() as state:
                latest, kiosk = self._known(state, reading)
                self._keep(state, max(reading.time, latest or reading.time), kiosk)

    def reset(self) -> datetime:
        """Trust this machine's clock over its past and over the last update."""
        self._config.refresh()
        reading = self._clock.reading()
        with self._state.editing() as state:
            if kiosk := self._known(state, reading)[1]:
                made = min(kiosk.made, reading.time)
                kiosk = KioskTime(kiosk.update, made, reading.time, reading, was_put_back=True)
            self._keep(state, reading.time, kiosk)
        return reading.time

    def count_from_upgrade(self, store: Store) -> None:
        """Start the default limit on silence, at a gate whose last update came before that."""
        if not ((link := self._config.link) and link.updated and not link.kiosk_time):
            return
        reading = self._clock.reading()
        had_limit = self._config.settings.gate.max_offline_hours != DEFAULT_OFFLINE_HOURS
        with store.transaction(write=True):
            if (link := read_link(store)) and link.updated and not link.kiosk_time:
                made = link.updated if had_limit else max(link.updated, reading.time)
                bound = replace(reading, time=link.updated)
                link.kiosk_time = KioskTime(b"", made, link.updated, bound)
                save_link(store, link)

    def _known(self, state: State, reading: Reading) -> tuple[datetime | None, KioskTime | None]:
        """Return the furthest time since the last update, and the kiosk's time carried forward."""
        if not (kiosk := self._config.link and self._config.link.kiosk_time):
            return state.latest_time, None
        if (state.kiosk_time.update if state.kiosk_time else b"") != kiosk.update:
            return kiosk.own, kiosk.at(reading, None)
        return state.latest_time, (state.kiosk_time or kiosk).at(reading, state.latest_time)

    @staticmethod
    def _keep(state: State, latest: datetime, kiosk: KioskTime | None) -> None:
        state.latest_time, state.kiosk_time = latest, kiosk
        # A lock-out that a clock dated ahead would last until that date.
        state.failures = {
            id_: replace(one, last=min(one.last, latest)) for id_, one in state.failures.items()
        }
