"""Finds the person whom an operator means: by name, employee ID or person ID."""

import re

from hushgate.errors import RefusedError, UsageError
from hushgate.records.names import clean_name, name_key, other_spellings, word_key
from hushgate.records.people import Person
from hushgate.store.store import Store

PERSON_ID = re.compile(r"[0-9a-f]{32}")
MAX_SUGGESTIONS = 3
MIN_LIKENESS = 0.7


def find_person(store: Store, text: str) -> Person | None:
    text = clean_name(text)
    if PERSON_ID.fullmatch(text) and (by_id := store.person_with_id(text)):
        return by_id
    named, employee = only_one(_called(store, text)), store.person_with_employee_id(text)
    if named and employee and named.id != employee.id:
        problem = f"{text} is one person's name, and the employee ID of {employee.name}."
        hint = f"Give a person ID: {named.id} for the first, {employee.id} for the second."
        raise UsageError("ambiguous_person", problem, hint)
    return named or employee


def require_person(store: Store, text: str) -> Person:
    if person := find_person(store, text):
        return person
    near = near_names(text, [one.name for one in store.people()])
    hint = f"Did you mean {' or '.join(near)}?" if near else "See `hushgate list`."
    raise UsageError("unknown_person", f"Nobody is enrolled as {text}.", hint)


def require_unchanged(person: Person, sequence: int | None) -> None:
    """Refuse a record that has changed since someone saw it at `sequence`."""
    if sequence not in (None, person.sequence):
        problem = f"Someone else has changed {person.name} meanwhile, so nothing was done."
        raise RefusedError("changed_meanwhile", problem, "Look at the record again.")


def person_for(store: Store, name: str, employee_id: str | None) -> Person | None:
    """Return the person whom an enrolment is for, or None if they are new."""
    if employee_id is None:
        return find_person(store, name)
    if holder := store.person_with_employee_id(employee_id):
        if word_key(holder.name) != word_key(name) and holder.id != name:
            problem = f"Employee {employee_id} is {holder.name}."
            raise RefusedError("employee_id_taken", problem, "Check the ID, or rename them first.")
        return holder
    return only_one([one for one in _called(store, name) if _lacks_id(one)])


def only_one(namesakes: list[Person]) -> Person | None:
    """Return the one who is meant. A leaver gives way to a namesake who is still here."""
    present = [one for one in namesakes if not one.offboarded] or namesakes
    if len(present) > 1:
        ids = ", ".join(one.employee_id or one.id for one in present)
        problem = f"{len(present)} people are called {present[0].name}."
        raise UsageError("ambiguous_person", problem, f"Give an ID in place of the name: {ids}.")
    return present[0] if present else None


def near_names(text: str, names: list[str]) -> list[str]:
    """Suggest names that hold all of these words, or else that are spelt much like them."""
    import difflib

    words, by_key = set(word_key(text).split()), {word_key(name): name for name in names}
    holding = sorted(key for key in by_key if words and words <= set(key.split()))
    keys = holding or difflib.get_close_matches(word_key(text), by_key, cutoff=MIN_LIKENESS)
    if not keys:  # The order of the words may have changed with the mistake.
        by_key = {name_key(name): name for name in names}
        keys = difflib.get_close_matches(name_key(text), by_key, cutoff=MIN_LIKENESS)
    return [by_key[key] for key in keys[:MAX_SUGGESTIONS]]


def _called(store: Store, name: str) -> list[Person]:
    return store.people_named(name) or [
        one for spelling in other_spellings(name) for one in store.people_named(spelling)
    ]


def _lacks_id(person: Person) -> bool:
    return not (person.employee_id or person.offboarded)
