"""Keeps an import from undoing what operators changed after it began."""

from msgspec.structs import replace

from hushgate.records.people import Person

SET_BY_BOTH = ("starts", "start_time", "expires", "end_time", "groups", "card", "card_alone")


class Meanwhile:
    def __init__(self, people_at_start: list[Person]) -> None:
        self._at_start = {one.id: one for one in people_at_start}

    def erased(self, people: list[Person]) -> dict[str, Person]:
        """Return by ID those who were there at the start, and are not among these."""
        present = {one.id for one in people}
        return {id_: one for id_, one in self._at_start.items() if id_ not in present}

    def kept(self, present: Person, planned: Person) -> Person:
        """Return the planned record, with the later changes in place of the row's."""
        earlier = self._at_start.get(present.id, present)
        if earlier.sequence == present.sequence or planned.offboarded:
            return planned
        edited = (key for key in SET_BY_BOTH if getattr(earlier, key) != getattr(present, key))
        is_suspended = planned.suspended or (present.suspended and not earlier.suspended)
        later = {key: getattr(present, key) for key in edited}
        return replace(planned, suspended=is_suspended, **later)
