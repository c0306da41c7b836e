"""`Site`'s methods that show and change people."""

from __future__ import annotations

import builtins
from functools import cached_property
from typing import TYPE_CHECKING, Any

from hushgate.records.people import Person, Status
from hushgate.site.base import SiteBase
from hushgate.store.lookup import require_person

if TYPE_CHECKING:
    from hushgate.records.results import Listing
    from hushgate.records.views import PersonView
    from hushgate.site.people.search import Directory, PeoplePage


class PeopleMethods(SiteBase):
    def list(
        self, *, group: str | None = None, status: Status | None = None
    ) -> builtins.list[Listing]:
        """Return everyone, or those in a group or a state, in name order."""
        from hushgate.site.people import records as people

        return people.everyone(self.device, group, status)

    def search_people(
        self,
        text: str = "",
        *,
        group: str | None = None,
        status: Status | None = None,
        limit: int = 100,
        offset: int = 0,
    ) -> PeoplePage:
        """Find people by part of a name, employee ID or card. The best matches come first.

        The first search reads everyone, and later ones read only those who have changed.
        """
        return self._directory.search(self.device, text, group, status, limit, offset)

    def _people_by_id(self) -> dict[str, Person]:
        """Replace the log's reading of every record with what is already in memory."""
        return self._directory.by_id(self.store)

    @cached_property
    def _directory(self) -> Directory:
        from hushgate.site.people.search import Directory

        return Directory()

    def person(self, name: str) -> Person:
        """Return their whole record. It holds a hash, so show or send `person_view` instead."""
        return require_person(self.store, name)

    def person_view(self, name: str) -> PersonView:
        from hushgate.site.people import records as people

        return people.listing_of(self.device, self.person(name)).view()

    def set_person(
        self,
        name: str,
        *,
        add: bool = False,
        if_sequence: int | None = None,
        new_name: str | None = None,
        **changes: Any,
    ) -> Person:
        """Set `groups`, `starts`, `expires`, `card`, `card_alone`, `code` or `employee_id`.

        None clears one. With `if_sequence`, a record that has changed since then is refused.
        """
        from hushgate.site.people import changes as person_fields

        return person_fields.set_fields(
            self._kiosk, name, changes, add=add, if_sequence=if_sequence, new_name=new_name
        )

    def add_person(self, name: str, **fields: Any) -> Person:
        """Add someone with `set_person`'s fields. Someone who is already here is refused."""
        from hushgate.site.people import changes as person_fields

        return person_fields.set_fields(self._kiosk, name, fields, add=True, must_be_new=True)

    def rename(self, name: str, new_name: str) -> Person:
        from hushgate.site.people import changes as person_fields

        return person_fields.update(self._kiosk, name, {"name": new_name}, add=False)

    def suspend(self, name: str) -> Person:
        """Refuse them at every door, and keep their credentials."""
        from hushgate.site.people import leaving as stay

        return stay.suspend(self._kiosk, name)

    def resume(self, name: str) -> Person:
        """End a suspension. A leaver comes back with no credential and no group."""
        from hushgate.site.people import leaving as stay

        return stay.resume(self._kiosk, name)

    def offboard(self, name: str) -> Person:
        """Erase their credentials. Their name stays on their events until `purge` takes it."""
        from hushgate.site.people import leaving as stay

        return stay.offboard(self._kiosk, name)

    def clear_lockout(self, name: str) -> Person:
        """Forget their wrong keypad codes and PINs."""
        from hushgate.site.people import records as people

        return people.clear_lockout(self.device, name)

    def export_person(self, name: str) -> dict[str, Any]:
        """Return their record, a description of their credentials, and their events, for JSON."""
        from hushgate.site.people import records as people

        return people.export(self.device, name)

    def access_request_page(self, name: str) -> str:
        """Return the same as an HTML page that the person can read."""
        from hushgate.site.people.access_request import access_request_page

        return access_request_page(self.device, name)

    def revoke(self, name: str) -> Person:
        """Erase a person's name and digests. Only their random ID stays."""
        from hushgate.site.people import records as people

        person = people.revoke(self._kiosk, name)
        self._directory.forget(person)
        return person

    def purge(
        self, *, dry_run: bool = False, clock_is_right: bool = False
    ) -> builtins.list[Person]:
        """Erase those whose retention has run out. Nothing calls this unasked."""
        from hushgate.site.people import retention

        return retention.purge(self._kiosk, dry_run=dry_run, clock_is_right=clock_is_right)
