"""The access rules as they apply at this machine's door, at this moment."""

import msgspec

from hushgate.crypto import sodium
from hushgate.device.configuration import Configuration
from hushgate.device.state import StateFile
from hushgate.device.timekeeper import Timekeeper
from hushgate.events import Event, EventLog
from hushgate.policy.rules import EVERYONE, History, Rules, denial, is_scheduled_open, schedule_at
from hushgate.policy.throttle import Failures
from hushgate.records.names import name_key
from hushgate.records.people import Person

OFF_HOURS = ("out_of_hours", "holiday")


class DoorRules:
    def __init__(self, config: Configuration, state: StateFile, time: Timekeeper) -> None:
        self._config, self._state, self._time = config, state, time
        self._saw_groups = False  # In case the state cannot be written.

    def denial(self, person: Person, failures: Failures | None = None) -> str | None:
        """Return the reason that this person is refused, or None if they may pass."""
        self._config.require_no_mistake()
        rules, door = self._config.settings.rules, self._config.settings.door.name
        if self._config.lockdown.is_on:
            return "lockdown"
        time = self._time.status()
        self._saw_groups |= bool(rules.groups)
        had_groups = self._state.read().had_groups or self._saw_groups
        history = History(time.furthest, failures, had_groups, time.is_lost)
        if reason := denial(rules, person, door, time.now, history):
            return reason
        # Where either clock may be the right one, their hours must hold by both.
        is_in_doubt = time.now != time.own and not time.is_exact
        if is_in_doubt and denial(rules, person, door, time.own, history) in OFF_HOURS:
            return "clock_fault"
        return "out_of_date" if time.is_out_of_date else None

    def is_scheduled_open(self) -> bool:
        """A gate whose rules may be stale or lost, or whose clock is wrong, follows no schedule."""
        self._config.require_no_mistake()
        rules, door = self._config.settings.rules, self._config.settings.door.name
        if not schedule_at(rules, door) or self.are_groups_missing():
            return False
        time = self._time.status()
        if time.alarm or time.is_out_of_date:
            return False
        return is_scheduled_open(rules, door, time.now, self._state.read().arrivals)

    def note_arrival(self, person: Person) -> None:
        """Remember an admission, if this door's schedule waits for one of their groups."""
        rules = self._config.settings.rules
        schedule = schedule_at(rules, self._config.settings.door.name)
        if schedule and schedule.open_after:
            group = name_key(schedule.open_after)
            arrival = {group: self._time.status().now.astimezone(rules.zone).date()}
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


def hash_of(rules: Rules) -> str:
    return sodium.derive(b"", "hushgate rules", msgspec.json.encode(rules, order="sorted")).hex()
