"""Applies a roster to the store, and exports the store as one."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from hushgate.device.change_log import Note
from hushgate.device.context import DeviceContext
from hushgate.errors import RefusedError, UsageError
from hushgate.matching.guided_capture import Prompt
from hushgate.records.cards import card_value
from hushgate.records.names import employee_key, name_key, spoken_key, word_key
from hushgate.records.people import Consent, Person, PersonChanges
from hushgate.records.results import HoldsSheet, Notice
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
from hushgate.site.roster.matching import KnownPeople, OmittedPeople, may_be
from hushgate.site.roster.meanwhile import Meanwhile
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
from hushgate.store.store import new_person
from hushgate.support.csv_writing import csv_lines
from hushgate.support.dates import DateOrder
from hushgate.support.paths import PathLike
from hushgate.support.text import ignore
from hushgate.sync.gates import paired_gates

PREVIEW_ROWS = 5
PROGRESS_PEOPLE = 250
MEANWHILE = "changed_meanwhile"
T = TypeVar("T")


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
    # Stands for these changes, as the `if_review` of a later import.
    review: str = ""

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
        if_review: str | None = None,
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

        `reading` has `sheet`, `encoding`, a `file_name` for messages, and `columns`, which maps
        headings to fields or to "ignore". `photos` is a folder, or maps file names to bytes.
        `progress(stage, done, total)` may run while the store is held: it must not use the site.
        `badges` is as in `enroll_from_dir`. `prompt` hears warnings before any photo is read.
        With `if_review`, it refuses to do anything but what the dry run of that `review` showed.
        """
        kiosk, progress = self._kiosk, progress or ignore
        meanwhile = Meanwhile(self.store.people())
        table, described = read_roster_table(file, **reading)
        roster = read_roster(table, described, date_order, set(map(name_key, self.rules.groups)))
        given = None
        if photos is not None:
            request = EnrolmentRequest(modality=modality, consent=consent, prompt=prompt)
            batch = Batch(kiosk, request, badges, stickers=stickers)
            given = RosterPhotos(kiosk, photos, modality, batch)
        elif badges is not None or stickers:
            raise UsageError("photos_not_given", "Badges need photos.", "Give their folder too.")

        def plan_and_save() -> tuple[_RosterPlan, list[Notice]]:
            with ExitStack() as room, kiosk.changes.changing() as note:
                plan = _RosterPlan(kiosk, roster, given, meanwhile, add=add, resume=resume)
                if if_review not in (None, plan.review) and not plan.faults:
                    problem = "The import would no longer do what its review showed."
                    hint = "Nothing was changed. Review it again."
                    raise RefusedError("changed_meanwhile", problem, hint)
                notices = given.check(plan.photos) if given else []
                if not (plan.faults or dry_run):
                    if plan.shuts_out():
                        room.enter_context(kiosk.reserve.lent())
                    plan.save(note, progress)
            return plan, notices

        has_gates = bool(paired_gates(self.store))
        plan, notices = kiosk.priority.giving_way(plan_and_save, has_gates=has_gates)
        applied = not (plan.faults or dry_run)
        outcomes, sheet = plan.photos, None
        if applied and given:
            batch.announce(notices)
            outcomes, sheet = given.enrol(plan.photos, progress)
        return RosterResult(
            plan.changes,
            tuple(sorted(plan.faults, key=lambda fault: fault.line)),
            tuple(roster.ignored_columns),
            applied,
            (*plan.warnings, *(RowFault(0, "", one.message, one.reason) for one in notices)),
            tuple(outcomes),
            plan.review,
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


def _review_of(changes: tuple[RosterChange, ...], photos: list[RosterPhoto]) -> str:
    """A newcomer's person ID is left out, since each run draws another."""
    new = {one.person_id for one in changes if one.added}
    shown = (
        [(one.person, one.added or one.person_id, one.details) for one in changes],
        [(one.person, one.person_id in new or one.person_id, one.files) for one in photos],
    )
    return hashlib.sha256(msgspec.json.encode(shown)).hexdigest()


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
        meanwhile: Meanwhile,
        *,
        add: bool,
        resume: bool,
    ) -> None:
        self._device, self._given_photos, self._add, self._resume = device, given, add, resume
        self._rules, self._now = device.config.rules(), device.clock.whole_seconds()
        self._zone = self._rules.zone
        self._grace_days = device.config.settings.retention.grace_days
        self._rows: dict[str, RosterRow] = {}
        self.steps: list[_RosterStep] = []
        self.faults = list(roster.faults)
        self.warnings: list[RowFault] = []
        self.photos: list[RosterPhoto] = []
        people = device.store.people()
        self._meanwhile, self._erased = meanwhile, meanwhile.erased(people)
        meant = list(self._identify(roster.rows, KnownPeople([*people, *self._erased.values()])))
        named = {known.id for _, known in meant if known}
        self._omitted = OmittedPeople([one for one in people if one.id not in named])
        for row, known in self._giving_way(meant):
            try:
                self._take(row, known)
            except (UsageError, RefusedError) as error:
                self._refuse(row, error)
        for person, clash in _clashes(people, [step.after for step in self.steps]):
            self._refuse(self._rows[person.id], clash)
        if not given and any(row.photos for row in roster.rows):
            message = "The file names photos, but none were given, so nobody is enrolled."
            self.warnings.append(RowFault(0, "", message, "photos_not_given"))
        self._warn_of_idle_cards()
        self.changes = tuple(map(self._describe, self._giving_way(self.steps)))
        self.review = _review_of(self.changes, self.photos)

    def shuts_out(self) -> bool:
        """Return True if it suspends or offboards someone, or brings their end forward."""
        return any(
            (after.suspended and not before.suspended)
            or after.offboarded
            or after.local_end < before.local_end
            for _, before, after, added in self.steps
            if not added
        )

    def save(self, note: Note, progress: RosterProgress) -> None:
        store, steps = self._device.store, self.steps
        for done in self._giving_way(range(0, len(steps), PROGRESS_PEOPLE)):
            progress("people", done, len(steps))
            store.save_people([one.after for one in steps[done : done + PROGRESS_PEOPLE]])
        for _, before, after, added in self._giving_way(steps):
            reason = "changed"
            if after.offboarded:
                erase_access(store, after, self._now)
                reason = "offboarded"
            elif after.left and not before.left:
                reason = "left"
            elif after.suspended != before.suspended:
                reason = "suspended" if after.suspended else "resumed"
            if added:
                note("added", after.id)
            if not added or reason != "changed":
                note(reason, after.id)
        progress("people", len(steps), len(steps))

    def _giving_way(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            self._device.priority.give_way()
            yield item

    def _describe(self, step: _RosterStep) -> RosterChange:
        old, new = (exported_cells(one, self._zone) for one in (step.before, step.after))
        fields = tuple(key for key in (*SETTABLE, "employee_id", "status") if old[key] != new[key])
        details = tuple(FieldChange(key, old[key], new[key]) for key in fields)
        return RosterChange(step.row.line, new["name"], step.after.id, step.added, fields, details)

    def _identify(
        self, rows: list[RosterRow], people: KnownPeople
    ) -> Iterator[tuple[RosterRow, Person | None]]:
        for row in self._giving_way(rows):
            try:
                yield row, people.find(row)
            except (UsageError, RefusedError) as error:
                self._refuse(row, error)

    def _take(self, row: RosterRow, known: Person | None) -> None:
        if not known and not row.name:
            raise UsageError("unknown_employee", "Nobody has this ID.", "Give their name too.")
        before = known or new_person(row.name, Consent(self._now))
        if (first := self._rows.setdefault(before.id, row)) is not row:
            problem = f"Line {first.line} also means {before.name}."
            raise bad_roster(problem, "Keep one row, or set their employee ID first.")
        if before.id in self._erased:
            self._warn(row, "They were erased meanwhile, so this row is skipped.", MEANWHILE)
            return
        if before.offboarded:
            if row.status in (None, "active") and not row.last_days:
                self._warn(row, "They were offboarded, so this row is skipped.", "offboarded")
            return
        after = self._with_status(self._with_fields(before, row), row)
        if (kept := self._meanwhile.kept(before, after)) != after:
            self._warn(row, "They were changed meanwhile, and that change stays.", MEANWHILE)
            after = kept
        if not known and not self._may_add(row, after):
            return
        if known and after.suspended and row.name and self._may_be_twin(known):
            self._omitted.check_newcomer(row)
        if row.name and row.name != before.name and word_key(row.name) != word_key(before.name):
            if after.offboarded:  # That cannot be undone, so a likeness is not enough.
                raise may_be(before.name)
            self._warn(row, f"This is taken to be {before.name}.", "other_spelling")
        self._warn_of_erasure(row, before, after)
        if after != before or not known:
            self.steps.append(_RosterStep(row, before, after, not known))
        if self._given_photos and (photo := self._given_photos.wanted(row, after)):
            self.photos.append(photo)

    def _warn_of_erasure(self, row: RosterRow, before: Person, after: Person) -> None:
        days = self._grace_days
        if after.left and not before.left:
            message = f"They have left, and are erased in {days} days unless you resume them."
            self._warn(row, message, "left")
        elif after.left and row.status == "suspended":
            self._warn(row, "They left earlier, and are still due to be erased.", "left")
        elif after.expires != before.expires and self._has_ended(after):
            message = f"Their end, {after.expires}, has passed. They are erased in {days} days."
            self._warn(row, message, "ended")

    def _warn_of_idle_cards(self) -> None:
        """One warning for the file, since a column is the cause and may have thousands of rows."""
        store = self._device.store
        idle = sum(
            after.card_use(() if added else store.credentials_of(after).values()) == "nothing"
            for _, before, after, added in self._giving_way(self.steps)
            if after.card != before.card
            and "card_alone" not in self._rows[after.id].changes.given()
        )
        if idle:
            message = (
                f"{idle:,} of the cards in this file will open no door. For a card to open doors "
                "by itself, add a column Card alone that says yes."
            )
            self.warnings.append(RowFault(0, "", message, "card_not_enough"))

    def _may_be_twin(self, person: Person) -> bool:
        """Earlier releases added a misspelt leaver like this: suspended, and with no way in."""
        store = self._device.store
        return person.suspended and not (person.card or store.credential_ids(person.id))

    def _has_ended(self, person: Person) -> bool:
        return person.local_end < self._now.astimezone(self._zone).replace(tzinfo=None)

    def _may_add(self, row: RosterRow, person: Person) -> bool:
        """Pass over someone who has left: HR still lists them after the site has erased them."""
        has_left = person.left or person.offboarded or self._has_ended(person)
        if has_left or person.suspended:
            self._omitted.check_leaver(row)
        if has_left or (person.suspended and self._omitted.could_include(row)):
            message = "Nobody has this name or ID, so this leaver's row is skipped."
            self._warn(row, message, "not_added")
            return False
        self._omitted.check_newcomer(row)
        if not self._add:
            hint = "Correct it, or let the roster add people."
            whose = "name and ID" if row.employee_id else "name"
            raise UsageError("unknown_person", f"Nobody has this {whose}.", hint)
        return True

    def _with_fields(self, before: Person, row: RosterRow) -> Person:
        person = changed(self._device, self._rules, before, real_changes(row.changes, before))
        for day in row.last_days:  # The end of employment never extends access.
            ending = PersonChanges(starts=None, expires=day)
            ended = changed(self._device, self._rules, person, ending)
            if ended.local_end < person.local_end:
                is_before_start = ended.local_end <= person.local_start
                start = {"starts": person.starts, "start_time": person.start_time}
                person = ended if is_before_start else replace(ended, **start)
        if person.local_end == before.local_end:  # Or each night's import would restart the grace.
            return replace(person, end_entered=before.end_entered)
        return person

    def _with_status(self, person: Person, row: RosterRow) -> Person:
        if row.status == "offboarded":
            return replace(person, end_entered=entry_time(self._device)).as_leaver(self._now)
        if row.status == "left":  # HR may be wrong, so this only starts the grace period.
            if not person.left:
                person = replace(person, left=self._now, end_entered=entry_time(self._device))
            return replace(person, suspended=True)
        if row.status == "active":  # The cell was corrected, or they have come back.
            person = replace(person, left=None)
        if row.status == "active" and person.suspended and not self._resume:
            # HR's list may not know why someone was suspended here.
            self._warn(row, "The row says active, but they stay suspended.", "still_suspended")
            return person
        return replace(person, suspended=row.status == "suspended") if row.status else person

    def _refuse(self, row: RosterRow, error: UsageError | RefusedError) -> None:
        self.faults.append(RowFault(row.line, row.label, str(error), error.reason))

    def _warn(self, row: RosterRow, message: str, reason: str) -> None:
        self.warnings.append(RowFault(row.line, row.label, message, reason))


def _clashes(people: list[Person], updated: list[Person]) -> Iterator[tuple[Person, RefusedError]]:
    """Check the changes together, so that two people can swap cards."""
    stored = {one.id: one for one in people}
    holders: dict[tuple[str, object], list[Person]] = defaultdict(list)
    for person in (stored | {one.id: one for one in updated}).values():
        for value in _unique_values(person):
            holders[value].append(person)
    for person in updated:
        held = _unique_values(stored[person.id]) if person.id in stored else []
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
