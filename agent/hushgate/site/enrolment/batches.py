"""Enrols many people, from a folder or a roster. Nobody is saved whose badge was not written."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from hushgate.credentials.badge_pictures import Caption
from hushgate.credentials.badges import Badge
from hushgate.credentials.issuing import open_badge
from hushgate.credentials.lettering import unprintable_notice
from hushgate.device.context import DeviceContext
from hushgate.errors import HushgateError, RefusedError, SiteError, UsageError
from hushgate.matching.batch_duplicates import BatchDuplicates
from hushgate.matching.enrolment import refuse_duplicate
from hushgate.records.names import spoken_key
from hushgate.records.results import Enrolment, Enrolments, FailedEnrolment, Notice
from hushgate.site.base import SiteBase
from hushgate.site.enrolment.badge_output import BadgeOutput
from hushgate.site.enrolment.badges import Destination
from hushgate.site.enrolment.enrolling import (
    PreparedEnrolment,
    duplicates_notice,
    require_not_erased,
)
from hushgate.site.enrolment.folders import samples_by_person
from hushgate.site.enrolment.protection import require_allowed, slots_of
from hushgate.site.enrolment.request import EnrolmentRequest
from hushgate.site.sources import Sources
from hushgate.support.paths import PathLike
from hushgate.support.text import printable

# They all wait in memory until their badges are written.
MAX_BADGES_AT_ONCE = 5000
DUPLICATES_UNCHECKED = (
    "These people are compared with one another, but nothing can check whether one is already "
    "enrolled under another name with a badge, a PIN or a card. Check who they are."
)
SPARE_BADGES = (
    "The badges could not be written again. Destroy those of the people who were not enrolled."
)

# The name to report, the name or person ID to enrol, and their samples.
Entry = tuple[str, str, Sources]


class BatchMethods(SiteBase):
    def enroll_from_dir(
        self,
        folder: PathLike,
        *,
        badges: Destination | None = None,
        stickers: bool = False,
        progress: Callable[[list[Path]], Iterable[Path]] = iter,
        **options: Any,
    ) -> Enrolments:
        """Enrol each `<name>/`, or else each `<name>.jpg`. Only a SiteError stops the others.

        `badges` is a new .pdf file, a folder for pictures, or True for the result's `badge_sheet`.
        """
        batch = Batch(self._kiosk, EnrolmentRequest(**options), badges, stickers=stickers)
        people = samples_by_person(Path(folder))
        batch.announce(batch.check([name for name, _ in people.values()]))

        def entry(path: Path) -> Entry:
            name, sources = people[path]
            # A file may be named by an employee ID.
            holder = self.store.person_with_employee_id(name) if path.is_file() else None
            return name, holder.id if holder else name, sources

        return batch.enrol(map(entry, progress(list(people))))


class Batch:
    """Making one and calling `check` report, before any change, what would refuse everyone."""

    def __init__(
        self,
        device: DeviceContext,
        request: EnrolmentRequest,
        badges: Destination | None,
        *,
        stickers: bool,
    ) -> None:
        alone = (request.badge, request.with_badge, request.pin, request.employee_id)
        if any(one is not None for one in alone) or request.face or request.finger:
            problem = "A batch has one modality, and no PIN, ID or badge that is one person's."
            raise UsageError("bad_options", problem, "Ask for a batch of badges, or enrol singly.")
        if stickers and badges is None:
            raise UsageError("bad_options", "Stickers need a print sheet.", "Name a .pdf file.")
        self._device = device
        self._request = request = replace(request, badge=None if badges is None else True)
        matcher, settings = device.config.matcher(request.modality), device.config.settings
        protection = request.new_protection()
        if protection.secret and badges is None:
            problem = "A batch makes badge or walk-up credentials."
            raise UsageError("bad_options", problem, "Enrol the others one by one.")
        try:
            require_allowed(settings, slots_of(request.labels({matcher: []}), protection).values())
        except RefusedError as error:
            hint = "Ask for a print sheet or a folder of badges."
            raise RefusedError(error.reason, error.problem, hint) from None
        settings.consent.given(device.clock.whole_seconds(), explicit=request.consent)
        self._output = (
            None if badges is None else BadgeOutput(badges, device.folder, stickers=stickers)
        )
        self._duplicates = BatchDuplicates(matcher)
        self._seen: set[str] = set()

    def check(self, names: Sequence[str]) -> list[Notice]:
        """Return what the operator should know before these people are saved."""
        if not names:
            return []
        unchecked = duplicates_notice(self._device)
        notices = [replace(unchecked, message=DUPLICATES_UNCHECKED)] if unchecked else []
        if self._output:
            self._output.require_unused()
            if len(names) > MAX_BADGES_AT_ONCE:
                problem = f"A batch makes at most {MAX_BADGES_AT_ONCE:,} badges."
                raise UsageError("too_many_people", problem, "Split it.")
            # A name that is not printable text is refused when its turn comes.
            lacking = (unprintable_notice(name) for name in names if name == printable(name))
            notices += filter(None, lacking)
        return notices

    def announce(self, notices: Iterable[Notice]) -> None:
        for notice in notices:
            self._request.prompt(notice.message)

    def enrol(self, entries: Iterable[Entry]) -> Enrolments:
        """With no badges, each is saved at once. With badges, nobody is until all are written."""
        results: dict[int, Enrolment | FailedEnrolment] = {}
        waiting: dict[int, PreparedEnrolment] = {}
        store = self._device.store
        at_start = {
            spoken_key(text): one
            for one in store.people()
            for text in filter(None, (one.id, one.name, one.employee_id))
        }
        for place, (name, who, sources) in enumerate(entries):
            try:
                if person := at_start.get(spoken_key(who)):
                    require_not_erased(store, person)
                prepared = self._prepare(who, sources)
                if self._output:
                    waiting[place] = prepared
                else:
                    self._device.priority.wait()
                    results[place] = prepared.save()
                self._remember(prepared)
            except SiteError:
                raise
            except HushgateError as error:
                results[place] = _failed(name, error)
        if self._output:
            results |= self._write_and_save(self._output, waiting)
        done = Enrolments(results[place] for place in sorted(results))
        return done.with_sheet(self._output.sheet if self._output else None)

    def _prepare(self, who: str, sources: Sources) -> PreparedEnrolment:
        request = replace(self._request, sources=sources)
        prepared = PreparedEnrolment(self._device, who, request)
        # Two spellings of one name must not replace each other unseen.
        if _identity(prepared) in self._seen:
            problem = f"{prepared.name} is in this batch twice."
            raise RefusedError("name_taken", problem, "Put their samples together.")
        for pending in () if request.allow_similar else prepared.credentials:
            if not pending.mode.is_searchable:
                refuse_duplicate(self._device.store, pending, prepared.known)
                self._duplicates.refuse_duplicate(pending)
        return prepared

    def _remember(self, prepared: PreparedEnrolment) -> None:
        self._seen.add(_identity(prepared))
        for pending in () if self._request.allow_similar else prepared.credentials:
            if not pending.mode.is_searchable:
                self._duplicates.add(prepared.name, pending.code)
        prepared.credentials = [one.without_codes() for one in prepared.credentials]

    def _write_and_save(
        self, output: BadgeOutput, waiting: dict[int, PreparedEnrolment]
    ) -> dict[int, Enrolment | FailedEnrolment]:
        badges = [(one.badge, _caption(one)) for one in waiting.values() if one.badge]
        try:
            output.write(badges)
        except BaseException as error:
            output.discard()
            if not isinstance(error, SiteError):
                raise
            raise SiteError(
                error.reason, f"{error.problem} Nobody was enrolled.", error.hint
            ) from None
        results: dict[int, Enrolment | FailedEnrolment] = {}
        fault: SiteError | None = None
        try:
            for place, prepared in waiting.items():
                # A fault is returned and not raised, since those saved before it need their badges.
                if fault:
                    results[place] = _failed(prepared.name, fault)
                    continue
                try:
                    self._device.priority.wait()
                    results[place] = prepared.save(is_handed_over=True)
                except HushgateError as error:
                    fault = error if isinstance(error, SiteError) else None
                    results[place] = _failed(prepared.name, error)
        finally:
            self._keep_only_saved(output, [badge for badge, _ in badges])
        return results

    def _keep_only_saved(self, output: BadgeOutput, badges: list[Badge]) -> None:
        """Ask the store who was saved: an interrupt or a fault of the log can follow a commit."""
        with suppress(SiteError):
            claims = ((badge, open_badge(self._device.store, badge)) for badge in badges)
            output.write([(badge, Caption.of(claim.person)) for badge, claim in claims if claim])
            return
        self._request.prompt(SPARE_BADGES)


def _identity(prepared: PreparedEnrolment) -> str:
    known = prepared.known
    return known.id if known and known.employee_id else spoken_key(prepared.name)


def _caption(prepared: PreparedEnrolment) -> Caption:
    return Caption.of(prepared.known) if prepared.known else Caption(prepared.name)


def _failed(name: str, error: HushgateError) -> FailedEnrolment:
    return FailedEnrolment(name, error.with_traceback(None))
