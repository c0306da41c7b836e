"""Searches people in memory, and follows the store by reading only the records that changed."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cached_property
from operator import attrgetter

from hushgate.errors import UsageError
from hushgate.policy.rules import EVERYONE, status
from hushgate.records.cards import clean_card, in_other_base
from hushgate.records.likeness import plain_words
from hushgate.records.names import employee_key, name_key
from hushgate.records.people import Person, PersonView, Status
from hushgate.site.people.changes import known_groups
from hushgate.site.people.records import RecordMethods
from hushgate.store import Store
from hushgate.store.lookup import PERSON_ID

MAX_PAGE = 1000
MAX_SEARCH_CHARACTERS = 256


@dataclass(frozen=True)
class PeoplePage:
    rows: tuple[PersonView, ...]
    total: int  # On all pages.


@dataclass(frozen=True, slots=True)
class _IndexedPerson:
    person: Person
    order: tuple[str, int]
    words: str  # Of the name and employee ID. Each follows a space.
    words_and_card: str
    employee_key: str | None
    groups: frozenset[str]

    @classmethod
    def of(cls, person: Person) -> "_IndexedPerson":
        name, employee = _words(person.name), person.employee_id
        words = " ".join(["", *name, *_words(employee or "")])
        return cls(
            person,
            (" ".join(name), person.number),
            words,
            " ".join([words, *_words(person.card or "")]),
            employee and employee_key(employee),
            frozenset(map(name_key, person.groups)),
        )


class SearchMethods(RecordMethods):
    def search_people(
        self,
        text: str = "",
        *,
        group: str | None = None,
        status: Status | None = None,
        limit: int = 100,
        offset: int = 0,
        by_card: bool = True,
    ) -> PeoplePage:
        """Find people by part of a name, employee ID or card. The best matches come first."""
        if not 1 <= limit <= MAX_PAGE or offset < 0:
            problem = f"A page has 1 to {MAX_PAGE:,} people, from an offset of 0 or more."
            raise UsageError("bad_limit", problem, "Ask for that many.")
        if len(text) > MAX_SEARCH_CHARACTERS:
            problem = f"A search has at most {MAX_SEARCH_CHARACTERS} characters."
            raise UsageError("bad_search", problem, "Shorten it.")
        rules, entries = self.rules, self._people_index.current(self.store)
        if group is not None and (key := name_key(known_groups(rules, [group])[0])) != EVERYONE:
            entries = [one for one in entries if key in one.groups]
        people = _matching(entries, text, by_card=by_card)
        if status is not None:
            people = _in_state(people, status, self.device.clock.now(), rules.zone)
        with self.store.transaction():
            page = self._listings(people[offset : offset + limit])
        return PeoplePage(tuple(one.view() for one in page), len(people))

    def ids_matching(self, text: str, *, by_card: bool = True) -> list[str]:
        """Return the IDs of everyone whom `search_people` finds, to filter the log by."""
        if PERSON_ID.fullmatch(text):  # The log still has the events of someone erased.
            return [text]
        page = self.search_people(text, limit=MAX_PAGE, by_card=by_card)
        if page.total > MAX_PAGE:
            problem = f"Over {MAX_PAGE:,} people match that."
            raise UsageError("bad_search", problem, "Type more of the name.")
        return [one.id for one in page.rows]

    @cached_property
    def _people_index(self) -> "PeopleIndex":
        return PeopleIndex()


class PeopleIndex:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._revision: object = None
        # In name order. It is replaced and never changed, so a search needs no lock.
        self._entries: list[_IndexedPerson] = []

    def forget(self, person: Person) -> None:
        """Drop an erased person now. One whom another process erases goes at the next search."""
        with self._lock:
            self._entries = [one for one in self._entries if one.person.id != person.id]

    def current(self, store: Store) -> list[_IndexedPerson]:
        with store.transaction(), self._lock:
            if (revision := store.revision()) != self._revision:
                self._entries, self._revision = _updated(self._entries, store), revision
            return self._entries


def _updated(entries: list[_IndexedPerson], store: Store) -> list[_IndexedPerson]:
    """Compare every sequence number, since an update or a restore can bring an older record."""
    unseen = store.person_sequences()
    kept = [one for one in entries if unseen.get(one.person.number) == one.person.sequence]
    everyone = len(unseen)
    for one in kept:
        del unseen[one.person.number]
    if unseen:
        changed = store.people_changed(min(unseen.values()) - 1, everyone)
        kept += [_IndexedPerson.of(one) for one in changed if one.number in unseen]
        kept.sort(key=attrgetter("order"))
    return kept


def _matching(entries: list[_IndexedPerson], text: str, *, by_card: bool) -> list[Person]:
    """A whole card or employee ID comes first, then the starts of words, then parts of them."""
    if not (words := set(_words(text))):
        return [one.person for one in entries]
    cards, employee = _card_spellings(text) if by_card else set(), employee_key(text)
    searched = attrgetter("words_and_card" if by_card else "words")
    exact = [one for one in entries if one.person.card in cards or one.employee_key == employee]
    for word in words:
        entries = [one for one in entries if word in searched(one)]
    starting = entries
    for start in (f" {word}" for word in words):
        starting = [one for one in starting if start in searched(one)]
    return list({one.person.number: one.person for one in (*exact, *starting, *entries)}.values())


def _in_state(people: list[Person], state: Status, now: datetime, zone: tzinfo) -> list[Person]:
    """A zone is slow to ask. Its present offset will do, but for a time of day close to now."""
    local = now.astimezone(zone)
    offset = timezone(local.utcoffset() or timedelta())
    near = {local.date() + timedelta(days) for days in (-1, 0, 1)}

    def zone_for(one: Person) -> tzinfo:
        is_close = (one.start_time and one.starts in near) or (one.end_time and one.expires in near)
        return zone if is_close else offset

    return [one for one in people if status(one, now, zone_for(one)) == state]


def _card_spellings(text: str) -> set[str]:
    with suppress(UsageError):
        card = clean_card(text)
        return {card, in_other_base(card) or card}
    return set()


def _words(text: str) -> list[str]:
    return plain_words(name_key(text))
