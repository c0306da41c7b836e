"""Finds the person whom each row means, or the known person whom it might mean."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from hushgate.errors import RefusedError
from hushgate.records.likeness import Lookalikes, are_alike, differ_in_accents, plain_key, script_of
from hushgate.records.names import name_key, spoken_key
from hushgate.records.people import Person
from hushgate.site.roster.columns import id_key
from hushgate.site.roster.reading import RosterRow
from hushgate.store.lookup import only_one


class KnownPeople:
    """Indexes everyone once, so that no row asks the store or goes through all the people."""

    def __init__(self, people: list[Person]) -> None:
        self._people = people
        self._by_id = {one.id: one for one in people}
        self._by_employee = _grouped((one for one in people if one.employee_id), _id_of)

    def find(self, row: RosterRow) -> Person | None:
        """Return whose ID or name the row has. Raise where it could mean the wrong person."""
        if holder := self._by_id.get(row.person_id or "") or self._employee(row):
            if row.name and not are_alike(row.name, holder.name):
                hint = "Check the ID, or rename them first."
                raise RefusedError("employee_id_taken", f"That ID is {holder.name}'s.", hint)
            return holder
        if not row.name:
            return None
        index = self._by_name_if_no_id if row.employee_id else self._by_name
        named = index.get(plain_key(row.name), [])
        for key in (name_key, spoken_key):
            if same := [one for one in named if key(one.name) == key(row.name)]:
                return only_one(same)
        return only_one([one for one in named if not differ_in_accents(one.name, row.name)])

    def _employee(self, row: RosterRow) -> Person | None:
        if not row.employee_id:
            return None
        holders = self._by_employee.get(id_key(row.employee_id), [])
        return only_one([one for one in holders if one.employee_id == row.employee_id] or holders)

    @cached_property
    def _by_name(self) -> dict[str, list[Person]]:
        return _grouped(self._people, _name_of)

    @cached_property
    def _by_name_if_no_id(self) -> dict[str, list[Person]]:
        return _grouped((one for one in self._people if not one.employee_id), _name_of)


class OmittedPeople:
    """Those whom no row names. A row that names nobody may be one of them, spelt another way.

    Rows are not compared with one another, nor with someone who has a row of their own: a file
    that lists both says that they are two people.
    """

    def __init__(self, people: list[Person]) -> None:
        self._people = people
        self._present = [one for one in people if not one.offboarded]
        self._lacking_id = [one for one in self._present if not one.employee_id]

    def check_newcomer(self, row: RosterRow) -> None:
        """Refuse a name much like one of theirs, unless employee IDs tell the two apart."""
        if other := (self._without_id if row.employee_id else self._everyone).find(row.name):
            raise may_be(other)

    def check_leaver(self, row: RosterRow) -> None:
        """Be stricter with a row that shuts someone out, since a miss leaves a door open."""
        if other := self._still_here.find(row.name):  # Whatever their ID, which may be mistyped.
            raise may_be(other)
        if not self.could_include(row):
            return
        # A nickname or a married name still shares a word. Another script shares nothing.
        index = self._by_word_if_no_id if row.employee_id else self._by_word
        sharing = (index.get(word) for word in reversed(plain_key(row.name).split()))
        if other := next(filter(None, sharing), None):
            raise may_be(other)
        if not row.employee_id:
            raise RefusedError(
                "unknown_leaver",
                "Nobody has this name, so the row would shut nobody out.",
                "Write the name as it is here, or remove the row.",
            )
        for script, other in self._by_script_if_no_id.items():
            if script != script_of(row.name):
                raise may_be(other)

    def could_include(self, row: RosterRow) -> bool:
        """Return False if IDs rule out all of them, whatever their names. An export has IDs."""
        return not row.person_id and bool(self._lacking_id if row.employee_id else self._present)

    @cached_property
    def _everyone(self) -> Lookalikes:
        return Lookalikes(one.name for one in self._people)

    @cached_property
    def _without_id(self) -> Lookalikes:
        return Lookalikes(one.name for one in self._people if not one.employee_id)

    @cached_property
    def _still_here(self) -> Lookalikes:
        return Lookalikes(one.name for one in self._present)

    @cached_property
    def _by_word(self) -> dict[str, str]:
        return _by_word(self._present)

    @cached_property
    def _by_word_if_no_id(self) -> dict[str, str]:
        return _by_word(self._lacking_id)

    @cached_property
    def _by_script_if_no_id(self) -> dict[str, str]:
        return {script_of(one.name): one.name for one in self._lacking_id}


def may_be(name: str) -> RefusedError:
    hint = "If so, write the name and ID as they are here. If not, give each a row or an ID."
    return RefusedError("similar_name", f"This may be {name}.", hint)


def _by_word(people: list[Person]) -> dict[str, str]:
    return {word: one.name for one in people for word in _name_of(one).split() if len(word) > 1}


def _grouped(people: Iterable[Person], key: Callable[[Person], str]) -> dict[str, list[Person]]:
    groups = defaultdict(list)
    for person in people:
        groups[key(person)].append(person)
    return groups


def _name_of(person: Person) -> str:
    return plain_key(person.name)


def _id_of(person: Person) -> str:
    return id_key(person.employee_id or "")
