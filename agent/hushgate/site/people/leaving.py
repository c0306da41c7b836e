"""Suspends and offboards people, and erases them on request or when retention ends."""

import builtins
from datetime import datetime

from msgspec.structs import replace

from hushgate.errors import RefusedError
from hushgate.policy.retention import has_jumped, is_due
from hushgate.records.people import Person
from hushgate.site.people.changes import check_name_is_unique
from hushgate.site.people.search import SearchMethods
from hushgate.store import Store
from hushgate.store.lookup import require_person

# Each rewrites some megabytes of the index, and a running gate waits while they reach the disk.
CREDENTIALS_PER_STEP = 4


class LeavingMethods(SearchMethods):
    def suspend(self, name: str) -> Person:
        """Refuse them at every door, and keep their credentials."""
        with self._kiosk.changes.changing() as note:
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
                person = replace(person, suspended=False, offboarded=None)
                check_name_is_unique(self.store, person)
                person = self.store.save_person(person)
                note("resumed", person.id)
        return person

    def offboard(self, name: str) -> Person:
        """Erase their credentials. Their name stays on their events until `purge` takes it."""
        with self._kiosk.changes.changing() as note:
            person = require_person(self.store, name)
            if not person.offboarded:
                person = erase_access(self.store, person, self.device.clock.whole_seconds())
                note("offboarded", person.id)
        return person

    def revoke(self, name: str) -> Person:
        """Erase a person's name and digests. Only their random ID stays."""
        with self._kiosk.changes.changing() as note:
            person = require_person(self.store, name)
            self.store.erase_person(person, self.device.clock.whole_seconds())
            note("revoked", person.id)
        self._people_index.forget(person)
        return person

    def purge(
        self, *, dry_run: bool = False, clock_is_right: bool = False
    ) -> builtins.list[Person]:
        """Erase those whose retention has run out. Nothing calls this unasked."""
        device, store = self._kiosk, self.store
        now, zone, people = device.clock.whole_seconds(), self.timezone, store.people()
        due = [one for one in people if is_due(one, self.settings.retention, now, zone)]
        if dry_run:
            return due
        # Not the gate's record of the time: that follows the clock wherever it jumps.
        first_enrolment = min((person.consent.time for person in people), default=now)
        trusted = device.state.read().last_purge or first_enrolment
        if has_jumped(now, trusted) and not clock_is_right:
            today, then = now.astimezone(zone), trusted.astimezone(zone)
            raise RefusedError(
                "clock_jumped",
                f"The clock says {today:%Y-%m-%d}; it was last trusted on {then:%Y-%m-%d}.",
                "Nobody was erased. If the clock is right, confirm that and purge again.",
            )
        erased = []
        while due:
            with device.changes.changing() as note:
                credentials, zone = 0, self.timezone
                while due and credentials < CREDENTIALS_PER_STEP:
                    # Read again, since their access may have been renewed meanwhile.
                    person = store.person_with_id(due.pop(0).id)
                    if person and is_due(person, self.settings.retention, now, zone):
                        credentials += len(store.credential_ids(person.id))
                        store.erase_person(person, now)
                        note("purged", person.id)
                        erased.append(person)
        with device.state.editing() as state:
            state.last_purge = now
        return erased

    def reset_clock(self) -> datetime:
        """Trust the present time, after a clock that ran ahead has been put back."""
        with self.device.state.editing() as state:
            state.latest_time = now = self.device.clock.whole_seconds()
            state.failures = {id_: one for id_, one in state.failures.items() if one.last <= now}
        self.device.changes.record("clock_reset")
        return now


def erase_access(store: Store, person: Person, now: datetime) -> Person:
    """Erase all that opens a door. The name stays, for the log, until retention ends."""
    with store.transaction(write=True):
        for credential_id in store.credential_ids(person.id):
            store.erase_credential(person, credential_id, now)
        return store.save_person(person.as_leaver(now))
