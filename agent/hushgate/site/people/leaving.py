"""Suspends and offboards people, and erases them on request or when retention ends."""

import builtins
from collections.abc import Iterable
from datetime import datetime

from msgspec.structs import replace

from hushgate.policy.retention import grace_cutoff, has_ended, is_due, with_purge
from hushgate.records.people import Person
from hushgate.site.people.changes import check_name_is_unique, entry_time
from hushgate.site.people.search import SearchMethods
from hushgate.store import Store
from hushgate.store.lookup import require_person

# Each rewrites some megabytes of the index, and a running gate waits while they reach the disk.
CREDENTIALS_PER_STEP = 4


class LeavingMethods(SearchMethods):
    def suspend(self, name: str) -> Person:
        """Refuse them at every door, and keep their credentials."""
        with self._shutting_out() as note:
            person = require_person(self.store, name)
            if not person.suspended:
                person = self.store.save_person(replace(person, suspended=True))
                note("suspended", person.id)
        return person

    def resume(self, name: str) -> Person:
        """End a suspension. A leaver comes back with no credential and no group."""
        with self._kiosk.changes.changing() as note:
            person = require_person(self.store, name)
            if person.suspended or person.offboarded:
                person = replace(person, suspended=False, offboarded=None, left=None)
                check_name_is_unique(self.store, person)
                person = self.store.save_person(person)
                note("resumed", person.id)
        return person

    def offboard(self, name: str) -> Person:
        """Erase their credentials. Their name stays on their events until `purge` takes it."""
        with self._shutting_out() as note:
            person = require_person(self.store, name)
            if not person.offboarded:
                person = replace(person, end_entered=entry_time(self.device))
                person = erase_access(self.store, person, self.device.clock.whole_seconds())
                note("offboarded", person.id)
        return person

    def revoke(self, name: str) -> Person:
        """Erase a person's name and digests. Only their random ID stays."""
        with self._shutting_out() as note:
            person = require_person(self.store, name)
            self.store.erase_person(person, self.device.clock.whole_seconds())
            note("revoked", person.id)
        self._people_index.forget(person)
        return person

    def purge(
        self, *, dry_run: bool = False, clock_is_right: bool = False
    ) -> builtins.list[Person]:
        """Erase those whose retention has run out. Nothing calls this unasked.

        A long gap between purges does not count towards the grace, unless `clock_is_right`.
        """
        device, store = self._kiosk, self.store
        device.config.require_no_mistake()
        now, zone, people = device.clock.whole_seconds(), self.timezone, store.people()
        state = device.state.read()
        # Not the gate's record of the time: that follows the clock wherever it jumps.
        began = state.last_purge or min((one.consent.time for one in people), default=now)
        runs = with_purge([] if clock_is_right else state.purges or [(began, began)], now)
        cutoff = grace_cutoff(runs, self.settings.retention)
        due = [] if state.restarts_grace else [one for one in people if is_due(one, cutoff, zone)]
        if dry_run:
            return due
        self._start_grace(people, now, again=state.restarts_grace)
        erased = []
        while due:
            with device.changes.changing() as note:
                credentials, zone = 0, self.timezone
                while due and credentials < CREDENTIALS_PER_STEP:
                    # Read again, since their access may have been renewed meanwhile.
                    person = store.person_with_id(due.pop(0).id)
                    if person and is_due(person, cutoff, zone):
                        credentials += len(store.credential_ids(person.id))
                        store.erase_person(person, now)
                        note("purged", person.id)
                        erased.append(person)
        with device.state.editing() as state:
            state.last_purge, state.purges, state.restarts_grace = now, runs, False
        return erased

    def _start_grace(self, people: Iterable[Person], now: datetime, *, again: bool) -> None:
        """Count from now each past end whose entry has no time, or one that is yet to come."""
        store, zone = self.store, self.timezone

        def needs_time(person: Person) -> bool:
            is_unknown = again or person.end_entered is None or person.end_entered > now
            return is_unknown and has_ended(person, now, zone)

        if ids := [one.id for one in people if needs_time(one)]:
            with store.transaction(write=True):
                for person in filter(None, map(store.person_with_id, ids)):
                    store.save_person(replace(person, end_entered=now))

    def reset_clock(self) -> datetime:
        """Trust the present time, after a clock that ran ahead has been put back."""
        now = self.device.time.reset()
        self.device.changes.record("clock_reset")
        return now


def erase_access(store: Store, person: Person, now: datetime) -> Person:
    """Erase all that opens a door. The name stays, for the log, until retention ends."""
    with store.transaction(write=True):
        for credential_id in store.credential_ids(person.id):
            store.erase_credential(person, credential_id, now)
        return store.save_person(person.as_leaver(now))
