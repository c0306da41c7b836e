"""Applies a roster to the store."""

from dataclasses import dataclass

from msgspec.structs import replace

from hushgate.device.change_log import Note
from hushgate.device.context import DeviceContext
from hushgate.errors import RefusedError, UsageError
from hushgate.records.cards import card_value
from hushgate.records.names import employee_key
from hushgate.records.people import Consent, Person, PersonChanges
from hushgate.site.people.changes import changed
from hushgate.site.people.leaving import erase_access
from hushgate.site.roster.matching import Directory
from hushgate.site.roster.photos import RosterPhotos
from hushgate.site.roster.reading import Roster, RosterRow
from hushgate.site.roster.results import (
    FieldChange,
    RosterChange,
    RosterPhoto,
    RosterProgress,
    RosterResult,
    RowFault,
)
from hushgate.site.roster.values import as_cells
from hushgate.store.store import new_person

PROGRESS_PEOPLE = 250
SHOWN_FIELDS = ("groups", "starts", "expires", "card", "card_alone", "employee_id", "status")


@dataclass(frozen=True)
class RosterOptions:
    add: bool
    dry_run: bool
    resume: bool
    photos: RosterPhotos | None
    progress: RosterProgress


@dataclass(frozen=True)
class _Step:
    row: RosterRow
    before: Person
    after: Person
    added: bool


def apply_roster(device: DeviceContext, roster: Roster, options: RosterOptions) -> RosterResult:
    """Apply all rows or none, and then enrol the photos one person at a time."""
    with device.changes.changing() as note:
        plan = _Plan(device, options)
        plan.make(roster)
        applied = not (plan.faults or options.dry_run)
        if applied:
            plan.save(note)
    photos = plan.photos
    if applied and options.photos:
        photos = options.photos.enrol(photos, options.progress)
    return RosterResult(
        tuple(map(plan.describe, plan.steps)),
        tuple(sorted(plan.faults, key=lambda fault: fault.line)),
        tuple(roster.ignored_columns),
        applied,
        tuple(plan.warnings),
        tuple(photos),
    )


class _Plan:
    """Works out every change in memory, so that a dry run finds the same faults."""

    def __init__(self, device: DeviceContext, options: RosterOptions) -> None:
        self._device, self._store, self._options = device, device.store, options
        self._rules, self._now = device.config.rules(), device.clock.whole_seconds()
        self._zone = self._rules.zone
        self._directory = Directory(device.store.people())
        self._rows: dict[str, RosterRow] = {}
        self.steps: list[_Step] = []
        self.faults: list[RowFault] = []
        self.warnings: list[RowFault] = []
        self.photos: list[RosterPhoto] = []

    def make(self, roster: Roster) -> None:
        self.faults += roster.faults
        for row in roster.rows:
            try:
                self._take(row)
            except (UsageError, RefusedError) as error:
                self._refuse(row, error)
        for person, clash in self._directory.clashes([step.after for step in self.steps]):
            self._refuse(self._rows[person.id], clash)
        if not self._options.photos and any(row.photos for row in roster.rows):
            message = "The file names photos, but none were given, so nobody is enrolled."
            self.warnings.append(RowFault(0, "", message, "photos_not_given"))

    def save(self, note: Note) -> None:
        for done in range(0, len(self.steps), PROGRESS_PEOPLE):
            self._options.progress("people", done, len(self.steps))
            self._store.save_people(
                [one.after for one in self.steps[done : done + PROGRESS_PEOPLE]]
            )
        for step in self.steps:
            before, after = step.before, step.after
            reason = "changed"
            if after.offboarded and not step.added:
                erase_access(self._store, after, self._now)
                reason = "offboarded"
            elif after.suspended != before.suspended:
                reason = "suspended" if after.suspended else "resumed"
            note(reason, after.id)
        self._options.progress("people", len(self.steps), len(self.steps))

    def describe(self, step: _Step) -> RosterChange:
        old, new = (as_cells(one, self._zone) for one in (step.before, step.after))
        fields = tuple(key for key in SHOWN_FIELDS if old[key] != new[key])
        details = tuple(FieldChange(key, old[key], new[key]) for key in fields)
        return RosterChange(step.row.line, new["name"], step.after.id, step.added, fields, details)

    def _take(self, row: RosterRow) -> None:
        known = self._directory.find(row)
        if not known and not row.name:
            raise UsageError("unknown_employee", "Nobody has this ID.", "Give their name too.")
        if not known and not self._options.add:
            hint = "Correct it, or let the roster add people."
            whose = "name and ID" if row.employee_id else "name"
            raise UsageError("unknown_person", f"Nobody has this {whose}.", hint)
        before = known or new_person(row.name, Consent(self._now))
        if (first := self._rows.setdefault(before.id, row)) is not row:
            problem = f"Line {first.line} also means {before.name}."
            raise UsageError("bad_roster", problem, "Keep one row, or set their employee ID first.")
        if before.offboarded:
            if row.status in (None, "active") and not row.last_days:
                self._warn(row, "They were offboarded, so this row is skipped.", "offboarded")
            return
        after = self._with_status(self._with_fields(before, row), row)
        if after != before or not known:
            self.steps.append(_Step(row, before, after, not known))
        if self._options.photos and (photo := self._options.photos.wanted(row, after)):
            self.photos.append(photo)

    def _with_fields(self, person: Person, row: RosterRow) -> Person:
        changes = dict(row.changes)
        if changes.get("groups") == person.groups:  # One of them may since have been removed.
            del changes["groups"]
        card = changes.get("card")
        if card and person.card and card_value(card) == card_value(person.card):
            del changes["card"]
        if row.employee_id and employee_key(row.employee_id) != employee_key(
            person.employee_id or ""
        ):
            changes["employee_id"] = row.employee_id
        person = changed(self._device, self._rules, person, PersonChanges(**changes))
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
            return person.as_leaver(self._now)
        if row.status == "active" and person.suspended and not self._options.resume:
            # HR's list may not know why someone was suspended here.
            self._warn(row, "The row says active, but they stay suspended.", "still_suspended")
            return person
        return replace(person, suspended=row.status == "suspended") if row.status else person

    def _refuse(self, row: RosterRow, error: UsageError | RefusedError) -> None:
        self.faults.append(RowFault(row.line, row.label, str(error), error.reason))

    def _warn(self, row: RosterRow, message: str, reason: str) -> None:
        self.warnings.append(RowFault(row.line, row.label, message, reason))
