"""Finds the person whom a roster's row means, among people who were read once."""

from collections import defaultdict
from collections.abc import Iterator

from hushgate.errors import RefusedError
from hushgate.records.cards import card_value
from hushgate.records.names import employee_key, name_key, spoken_key, word_key
from hushgate.records.people import Person
from hushgate.site.roster.reading import RosterRow
from hushgate.store.lookup import only_one


class Directory:
    def __init__(self, people: list[Person]) -> None:
        self.by_id = {one.id: one for one in people}
        self._by_employee = {
            employee_key(one.employee_id): one for one in people if one.employee_id
        }
        self._by_words: dict[str, list[Person]] = defaultdict(list)
        for one in people:
            self._by_words[word_key(one.name)].append(one)

    def find(self, row: RosterRow) -> Person | None:
        """Return None for someone new, and raise where the row could mean the wrong person."""
        holder = self.by_id.get(row.person_id or "")
        if row.employee_id:
            holder = holder or self._by_employee.get(employee_key(row.employee_id))
        if holder:
            if row.name and row.name != holder.name and word_key(row.name) != word_key(holder.name):
                hint = "Check the ID, or rename them first."
                raise RefusedError("employee_id_taken", f"That ID is {holder.name}'s.", hint)
            return holder
        alike = self._by_words.get(word_key(row.name), []) if row.name else []
        if row.employee_id:
            alike = [one for one in alike if not (one.employee_id or one.offboarded)]
        for key in (name_key, spoken_key):
            if same := [one for one in alike if key(one.name) == key(row.name)]:
                return only_one(same)
        if alike:  # Li Wei and Wei Li may be one person or two.
            hint = "Write the name the same way, or give each of them an employee ID."
            raise RefusedError("similar_name", f"This may be {alike[0].name}.", hint)
        return None

    def clashes(self, changed: list[Person]) -> Iterator[tuple[Person, RefusedError]]:
        """Judge the changes together, so that two people can swap cards."""
        holders: dict[tuple[str, object], list[Person]] = defaultdict(list)
        for person in (self.by_id | {one.id: one for one in changed}).values():
            for claim in _claims(person):
                holders[claim].append(person)
        for person in changed:
            held = _claims(self.by_id[person.id]) if person.id in self.by_id else []
            for claim in (one for one in _claims(person) if one not in held):
                others = (one for one in holders[claim] if one.id != person.id)
                if claim[0] == "name" and person.employee_id:
                    others = (one for one in others if not one.employee_id)
                if other := next(others, None):
                    yield person, _taken(claim[0], other)


def _claims(person: Person) -> list[tuple[str, object]]:
    claims: list[tuple[str, object]] = []
    if not person.offboarded:
        claims.append(("name", spoken_key(person.name)))
    if person.card:
        claims.append(("card", card_value(person.card)))
    if person.employee_id:
        claims.append(("employee_id", employee_key(person.employee_id)))
    return claims


def _taken(field: str, other: Person) -> RefusedError:
    if field == "name":
        hint = "Give each of them an employee ID."
        return RefusedError("name_taken", f"{other.name} is taken.", hint)
    problem = f"{other.name} has that {'card' if field == 'card' else 'employee ID'}."
    return RefusedError(f"{field}_taken", problem, "Clear theirs first.")
