"""Applies a roster to the store, and exports the store as one."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec.structs import replace

from hushgate.device.change_log import Note
from hushgate.device.context import DeviceContext
from hushgate.errors import RefusedError, UsageError
from hushgate.matching.guided_capture import Prompt
from hushgate.records.cards import card_value
from hushgate.records.names import employee_key, name_key, spoken_key, word_key
from hushgate.records.people import Consent, Person, PersonChanges
from hushgate.records.results import HoldsSheet
from hushgate.site.base import SiteBase
from hushgate.site.enrolment.badges import Destination
from hushgate.site.enrolment.batches import Batch
from hushgate.site.enrolment.request import EnrolmentRequest
from hushgate.site.people.changes import changed, entry_time
from hushgate.site.people.leaving import erase_access
from hushgate.site.roster.columns import (
    EXPORTED,
    FIELDS,
    SETTABLE,
    bad_roster,
    exported_cells,
    real_changes,
)
from hushgate.site.roster.photos import Photos, RosterPhoto, RosterPhotos, RosterProgress
from hushgate.site.roster.reading import (
    IGNORE,
    Roster,
    RosterColumn,
    RosterRow,
    RowFault,
    read_roster,
    read_roster_table,
)
from hushgate.store.lookup import only_one
from hushgate.store.store import new_person
from hushgate.support.csv_writing import csv_lines
from hushgate.support.dates import DateOrder
from hushgate.support.paths import PathLike
from hushgate.support.text import ignore

PREVIEW_ROWS = 5
PROGRESS_PEOPLE = 250


@dataclass(frozen=True)
class FieldChange:
    """The values are written as an export writes them."""

    field: str
    before: str
    after: str


@dataclass(frozen=True)
class RosterChange:
    line: int
    person: str
    person_id: str
    added: bool
    fields: tuple[str, ...]
    details: tuple[FieldChange, ...] = ()


@dataclass(frozen=True)
class RosterResult(HoldsSheet):
    """False if any row is bad, and then nothing was changed."""

    changes: tuple[RosterChange, ...]
    faults: tuple[RowFault, ...]
    ignored_columns: tuple[str, ...]
    applied: bool
    # What a row asked for and did not get. Line 0 is the whole file.
    warnings: tuple[RowFault, ...] = ()
    photos: tuple[RosterPhoto, ...] = ()

    def __bool__(self) -> bool:
        return not self.faults


@dataclass(frozen=True)
class RosterPreview:
    columns: tuple[RosterColumn, ...]
    sample_rows: tuple[tuple[str, ...], ...]
    rows: int
    # What a column can be mapped to.
    fields: tuple[str, ...]


class RosterMethods(SiteBase):
    def roster(
        self,
        file: PathLike | bytes,
        *,
        dry_run: bool = False,
        add: bool = False,
        date_order: DateOrder | None = None,
        resume: bool = False,
        photos: Photos | None = None,
        modality: str | None = None,
        consent: bool = False,
        badges: Destination | None = None,
        stickers: bool = False,
        progress: RosterProgress | None = None,
        prompt: Prompt = ignore,
        **reading: Any,
    ) -> RosterResult:
        """Apply a CSV or .xlsx file whole, or not at all, and then enrol its `photos`.

        `reading` has the options of `read_roster_table`. `photos` is a folder, or maps file names
        to bytes. `progress` may be called while the store is held, so it must not use the site.
        `badges` is as in `enroll_from_dir`. `prompt` hears warnings before any photo is read.
        """
        kiosk, progress = self._kiosk, progress or ignore
        table, described = read_roster_table(file, **reading)
        roster = read_roster(table, described, date_order, set(map(name_key, self.rules.groups)))
        given = None
        if photos is not None:
            request = EnrolmentRequest(modality=modality, consent=consent, prompt=prompt)
            batch = Batch(kiosk, request, badges, stickers=stickers)
            given = RosterPhotos(kiosk, photos, modality, batch)
        elif badges is not None or stickers:
            raise UsageError("photos_not_given", "Badges need photos.", "Give their folder too.")
        with kiosk.changes.changing() as note:
            plan = _RosterPlan(kiosk, roster, given, add=add, resume=resume)
            notices = given.check(plan.photos) if given else []
            if applied := not (plan.faults or dry_run):
                plan.save(note, progress)
        outcomes, sheet = plan.photos, None
        if applied and given:
            batch.announce(notices)
            outcomes, sheet = given.enrol(plan.photos, progress)
        return RosterResult(
            tuple(map(plan.describe, plan.steps)),
            tuple(sorted(plan.faults, key=lambda fault: fault.line)),
            tuple(roster.ignored_columns),
            applied,
            (*plan.warnings, *(RowFault(0, "", one.message, one.reason) for one in notices)),
            tuple(outcomes),
        ).with_sheet(sheet)

    def preview_roster(self, file: PathLike | bytes, **reading: Any) -> RosterPreview:
        """Return the headings, the field that each would fill, and the first few rows."""
        table, described = read_roster_table(file, **reading)
        sample = tuple(tuple(row.cells) for row in table.rows[:PREVIEW_ROWS])
        return RosterPreview(tuple(described), sample, len(table.rows), (*FIELDS, IGNORE))

    def export_roster(self) -> str:
        """Return everyone as CSV, which `roster` reads back with no change. It holds cards."""
        zone = self.timezone
        people = sorted(self.store.people(), key=lambda one: (name_key(one.name), one.number))
        rows = (exported_cells(person, zone).values() for person in people)
        return "".join(csv_lines((heading for heading, _ in EXPORTED.values()), rows))


class _RosterStep(NamedTuple):
    row: RosterRow
    before: Person
    after: Person
    added: bool


class _RosterPlan:
    """Works out every change in memory, so that a dry run finds the same faults."""

    def __init__(
        self,
        device: DeviceContext,
        roster: Roster,
        given: RosterPhotos | None,
        *,
        add: bool,
        resume: bool,
    ) -> None:
        self._device, self._given_photos, self._add, self._resume = device, given, add, resume
        self._rules, self._now = device.config.rules(), device.clock.whole_seconds()
        self._zone = self._rules.zone
        self._people = _KnownPeople(device.store.people())
        self._rows: dict[str, RosterRow] = {}
        self.steps: list[_RosterStep] = []
        self.faults = list(roster.faults)
        self.warnings: list[RowFault] = []
        self.photos: list[RosterPhoto] = []
        for row in roster.rows:
            try:
                self._take(row)
            except (UsageError, RefusedError) as error:
                self._refuse(row, error)
        for person, clash in self._people.clashes([step.after for step in self.steps]):
            self._refuse(self._rows[person.id], clash)
        if not given and any(row.photos for row in roster.rows):
            message = "The file names photos, but none were given, so nobody is enrolled."
            self.warnings.append(RowFault(0, "", message, "photos_not_given"))

    def save(self, note: Note, progress: RosterProgress) -> None:
        store, steps = self._device.store, self.steps
        for done in range(0, len(steps), PROGRESS_PEOPLE):
            progress("people", done, len(steps))
            store.save_people([one.after for one in steps[done : done + PROGRESS_PEOPLE]])
        for _, before, after, added in steps:
            reason = "changed"
            if after.offboarded and not added:
                erase_access(store, after, self._now)
                reason = "offboarded"
            elif after.suspended != before.suspended:
                reason = "suspended" if after.suspended else "resumed"
            note(reason, after.id)
        progress("people", len(steps), len(steps))

    def describe(self, step: _RosterStep) -> RosterChange:
        old, new = (exported_cells(one, self._zone) for one in (step.before, step.after))
        fields = tuple(key for key in (*SETTABLE, "employee_id", "status") if old[key] != new[key])
        details = tuple(FieldChange(key, old[key], new[key]) for key in fields)
        return RosterChange(step.row.line, new["name"], step.after.id, step.added, fields, details)

    def _take(self, row: RosterRow) -> None:
        known = self._people.find(row)
        if not known and not row.name:
            raise UsageError("unknown_employee", "Nobody has this ID.", "Give their name too.")
        if not known and not self._add:
            hint = "Correct it, or let the roster add people."
            whose = "name and ID" if row.employee_id else "name"
            raise UsageError("unknown_person", f"Nobody has this {whose}.", hint)
        before = known or new_person(row.name, Consent(self._now))
        if (first := self._rows.setdefault(before.id, row)) is not row:
            problem = f"Line {first.line} also means {before.name}."
            raise bad_roster(problem, "Keep one row, or set their employee ID first.")
        if before.offboarded:
            if row.status in (None, "active") and not row.last_days:
                self._warn(row, "They were offboarded, so this row is skipped.", "offboarded")
            return
        after = self._with_status(self._with_fields(before, row), row)
        if after != before or not known:
            self.steps.append(_RosterStep(row, before, after, not known))
        if self._given_photos and (photo := self._given_photos.wanted(row, after)):
            self.photos.append(photo)

    def _with_fields(self, person: Person, row: RosterRow) -> Person:
        person = changed(self._device, self._rules, person, real_changes(row.changes, person))
        for day in row.last_days:  # The end of employment never extends access.
            ending = PersonChanges(starts=None, expires=day)
            ended = changed(self._device, self._rules, person, ending)
            if ended.local_end < person.local_end:
                is_before_start = ended.local_end <= person.local_start
                start = {"starts": person.starts, "start_time": person.start_time}
                person = ended if is_before_start else replace(ended, **start)
        return person

    def _with_status(self, person: Person, row: RosterRow) -> Person:
        if row.status == "offboarded":
            return replace(person, end_entered=entry_time(self._device)).as_leaver(self._now)
        if row.status == "active" and person.suspended and not self._resume:
            # HR's list may not know why someone was suspended here.
            self._warn(row, "The row says active, but they stay suspended.", "still_suspended")
            return person
        return replace(person, suspended=row.status == "suspended") if row.status else person

    def _refuse(self, row: RosterRow, error: UsageError | RefusedError) -> None:
        self.faults.append(RowFault(row.line, row.label, str(error), error.reason))

    def _warn(self, row: RosterRow, message: str, reason: str) -> None:
        self.warnings.append(RowFault(row.line, row.label, message, reason))


class _KnownPeople:
    """Finds the person whom a row means, without asking the store for each row."""

    def __init__(self, people: list[Person]) -> None:
        self._by_id = {one.id: one for one in people}
        self._by_employee = {
            employee_key(one.employee_id): one for one in people if one.employee_id
        }
        self._by_words: dict[str, list[Person]] = defaultdict(list)
        for one in people:
            self._by_words[word_key(one.name)].append(one)

    def find(self, row: RosterRow) -> Person | None:
        """Return None for someone new, and raise where the row could mean the wrong person."""
        holder = self._by_id.get(row.person_id or "")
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

    def clashes(self, updated: list[Person]) -> Iterator[tuple[Person, RefusedError]]:
        """Check the changes together, so that two people can swap cards."""
        holders: dict[tuple[str, object], list[Person]] = defaultdict(list)
        for person in (self._by_id | {one.id: one for one in updated}).values():
            for value in _unique_values(person):
                holders[value].append(person)
        for person in updated:
            held = _unique_values(self._by_id[person.id]) if person.id in self._by_id else []
            for value in (one for one in _unique_values(person) if one not in held):
                others = (one for one in holders[value] if one.id != person.id)
                if value[0] == "name" and person.employee_id:
                    others = (one for one in others if not one.employee_id)
                if other := next(others, None):
                    yield person, _taken(value[0], other)


def _unique_values(person: Person) -> list[tuple[str, object]]:
    values: list[tuple[str, object]] = []
    if not person.offboarded:
        values.append(("name", spoken_key(person.name)))
    if person.card:
        values.append(("card", card_value(person.card)))
    if person.employee_id:
        values.append(("employee_id", employee_key(person.employee_id)))
    return values


def _taken(field: str, other: Person) -> RefusedError:
    if field == "name":
        hint = "Give each of them an employee ID."
        return RefusedError("name_taken", f"{other.name} is taken.", hint)
    problem = f"{other.name} has that {'card' if field == 'card' else 'employee ID'}."
    return RefusedError(f"{field}_taken", problem, "Clear theirs first.")
