"""Lists, shows, changes and exports people's records."""

import builtins
from collections.abc import Iterable
from typing import Any

import msgspec

from hushgate.errors import UsageError
from hushgate.policy.rules import EVERYONE, status
from hushgate.records.names import clean_name, name_key
from hushgate.records.people import Consent, Person, PersonChanges, PersonView, Status
from hushgate.records.results import Listing
from hushgate.site.base import SiteBase
from hushgate.site.people.changes import (
    changed,
    check_unique,
    known_groups,
    newcomer,
    without_lockout,
)
from hushgate.store.lookup import person_for, require_person, require_unchanged
from hushgate.support.templates import render


class RecordMethods(SiteBase):
    def list(
        self, *, group: str | None = None, status: Status | None = None
    ) -> builtins.list[Listing]:
        """Return everyone, or those in a group or a state, in name order."""
        with self.store.transaction():
            people = sorted(self.store.people(), key=lambda person: name_key(person.name))
            if group is not None:
                wanted = name_key(known_groups(self.rules, [group])[0])
                people = [one for one in people if wanted in (EVERYONE, *map(name_key, one.groups))]
            return [one for one in self._listings(people) if status in (None, one.status)]

    def person(self, name: str) -> Person:
        """Return their whole record. It holds a hash, so show or send `person_view` instead."""
        return require_person(self.store, name)

    def person_view(self, name: str) -> PersonView:
        return self._listings([self.person(name)])[0].view()

    def export_person(self, name: str) -> dict[str, Any]:
        """Return their record, a description of their credentials, and their events, for JSON."""
        view = self.person_view(name)
        events = msgspec.to_builtins([*self.events.read(view.id)])
        return {**msgspec.to_builtins(view), "events": events}

    def access_request_page(self, name: str) -> str:
        """Return the same as an HTML page that the person can read."""
        person, zone = self.person_view(name), self.timezone
        return render(
            "site/people/access_request.html",
            person=person,
            events=self.events.read(person.id),
            grace_days=self.settings.retention.grace_days,
            now=self.device.clock.now(),
            local=lambda moment: f"{moment.astimezone(zone):%Y-%m-%d %H:%M}",
        )

    def change_person(
        self,
        name: str,
        changes: PersonChanges,
        *,
        add: bool = False,
        if_sequence: int | None = None,
    ) -> Person:
        """With `if_sequence`, a record that has changed since then is refused."""
        device, store = self.device, self.store
        with self._shutting_out() as note:
            if add:
                name, consent = clean_name(name), Consent(device.clock.whole_seconds())
                known = person_for(store, name, changes.employee_id or None)
                before = known or store.add_person(name, consent)
            else:
                before = known = require_person(store, name)
            require_unchanged(before, if_sequence)
            person = changed(device, self.rules, before, changes)
            check_unique(store, person)
            person = store.save_person(person)
            note("changed" if known else "added", person.id)
        return person

    def set_person(
        self, name: str, *, add: bool = False, if_sequence: int | None = None, **fields: Any
    ) -> Person:
        """Set fields of `PersonChanges`, such as `groups`, `expires` or `card`. None clears one."""
        return self.change_person(name, _as_changes(fields), add=add, if_sequence=if_sequence)

    def add_person(self, name: str, **fields: Any) -> Person:
        """Add someone with `set_person`'s fields. Someone who is already here is refused."""
        with self._kiosk.changes.changing() as note:
            person = self.store.add(newcomer(self.device, name, _as_changes(fields)))
            note("added", person.id)
        return person

    def rename(self, name: str, new_name: str) -> Person:
        return self.change_person(name, PersonChanges(name=new_name))

    def clear_lockout(self, name: str) -> Person:
        """Forget their wrong keypad codes and PINs: at every gate, or at this paired gate alone."""
        with self.device.changes.changing() as note:
            person = self.person(name)
            if self.link is None:
                person = self.store.save_person(without_lockout(person))
            note("lockout_cleared", person.id)
        self.device.lockouts.reset_failures(person.id)
        return person

    def _listings(self, people: Iterable[Person]) -> builtins.list[Listing]:
        now, zone, store = self.device.clock.now(), self.timezone, self.store
        return [
            Listing(one, tuple(store.credentials_of(one).values()), status(one, now, zone), zone)
            for one in people
        ]


def _as_changes(fields: dict[str, Any]) -> PersonChanges:
    settable = PersonChanges.__struct_fields__
    if unknown := sorted(fields.keys() - settable):
        raise UsageError("bad_field", f"{unknown[0]} cannot be set.", f"Use {sorted(settable)}.")
    return PersonChanges(**fields)
