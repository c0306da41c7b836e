"""The access rules as they apply at this machine's door, at this moment."""

import msgspec

from hushgate.crypto import sodium
from hushgate.device.configuration import Configuration
from hushgate.device.state import StateFile
from hushgate.events import Event, EventLog
from hushgate.policy.rules import EVERYONE, History, Rules, denial, is_scheduled_open, schedule_at
from hushgate.policy.throttle import Failures
from hushgate.records.names import name_key
from hushgate.records.people import Person
from hushgate.support.clock import Clock


class DoorRules:
    def __init__(self, config: Configuration, state: StateFile, clock: Clock) -> None:
        self._config, self._state, self._clock = config, state, clock
        self._saw_groups = False  # In case the state cannot be written.

    def denial(self, person: Person, failures: Failures | None = None) -> str | None:
        """Return the reason that this person is refused, or None if they may pass."""
        self._config.require_no_mistake()
        rules, door = self._config.settings.rules, self._config.settings.door.name
        if self._config.lockdown.is_on:
            return "lockdown"
        state = self._state.read()
        self._saw_groups |= bool(rules.groups)
        history = History(state.latest_time, failures, state.had_groups or self._saw_groups)
        reason = denial(rules, person, door, self._clock.whole_seconds(), history)
        return reason or ("out_of_date" if self.is_out_of_date() else None)

    def is_scheduled_open(self) -> bool:
        """A gate whose rules may be stale or lost follows no schedule."""
        self._config.require_no_mistake()
        rules, door = self._config.settings.rules, self._config.settings.door.name
        if not schedule_at(rules, door) or self.is_out_of_date() or self.are_groups_missing():
            return False
        state, now = self._state.read(), self._clock.whole_seconds()
        return is_scheduled_open(rules, door, now, state.latest_time, state.arrivals)

    def note_arrival(self, person: Person) -> None:
        """Remember an admission, if this door's schedule waits for one of their groups."""
        rules = self._config.settings.rules
        schedule = schedule_at(rules, self._config.settings.door.name)
        if schedule and schedule.open_after:
            group = name_key(schedule.open_after)
            arrival = {group: self._clock.now().astimezone(rules.zone).date()}
            is_member = group in (EVERYONE, *map(name_key, person.groups))
            if is_member and self._state.read().arrivals != arrival:
                with self._state.editing() as state:
                    state.arrivals = arrival

    def are_groups_missing(self) -> bool:
        """Raises SiteError if the state is damaged, as every decision then does."""
        return self._state.read().had_groups and not self._config.rules().groups

    def log_change(self, events: EventLog) -> Event | None:
        """Log that the rules have changed, once, if they have. site.toml is edited by hand."""
        rules = self._config.rules()
        present = hash_of(rules)
        if self._state.read().rules == present:
            return None
        with self._state.editing() as state:
            is_new, state.rules = state.rules not in (None, present), present
            state.had_groups |= bool(rules.groups)
            # Within the edit, so that a change which cannot be logged is tried again.
            return events.append("admin", "rules_changed") if is_new else None

    def is_out_of_date(self) -> bool:
        """Return True if this gate has gone longer without an update than its settings allow."""
        link, hours = self._config.link, self._config.settings.gate.max_offline_hours
        if not (link and hours):
            return False
        now, furthest = self._clock.whole_seconds(), self._state.read().latest_time
        return link.is_older_than(hours, now, furthest)


def hash_of(rules: Rules) -> str:
    return sodium.derive(b"", "hushgate rules", msgspec.json.encode(rules, order="sorted")).hex()
