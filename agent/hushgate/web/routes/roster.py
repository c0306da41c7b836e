"""Imports and exports spreadsheets of people. Files are base64 in JSON, and stay in memory."""

from functools import partial
from threading import Event
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict

from hushgate.site.roster.importing import RosterPreview, RosterResult
from hushgate.web.answers import HttpError
from hushgate.web.console import Job
from hushgate.web.routing import ApiRoute, Call, Input
from hushgate.web.sheets import Sheet, SheetView

MAX_ROSTER_BYTES = 32 * 2**20
MAX_IMPORT_BYTES = 128 * 2**20
MAX_PHOTOS = 50_000


class RosterUpload(Input):
    file: bytes
    file_name: Annotated[str, Meta(max_length=255)] = "The roster"
    encoding: Annotated[str, Meta(pattern=r"^[\w-]{1,32}$")] = "utf-8-sig"
    sheet: str | None = None
    columns: dict[str, str] | None = None


class ImportRequest(RosterUpload):
    dry_run: bool = False
    if_review: Annotated[str, Meta(max_length=64)] | None = None
    add: bool = False
    resume: bool = False
    date_order: Literal["dmy", "mdy"] | None = None
    photos: Annotated[dict[str, bytes], Meta(max_length=MAX_PHOTOS)] | None = None
    modality: str | None = None
    consent: bool = False
    badges: bool = False
    stickers: bool = False


class ImportProgress(Struct):
    stage: str
    done: int
    total: int


@ApiRoute("POST roster/preview", "desk", max_bytes=MAX_ROSTER_BYTES, per_minute=120)
def preview_roster(call: Call, body: RosterUpload) -> RosterPreview:
    """The file's columns, the field that each would fill, and its first rows."""
    return call.site.preview_roster(**asdict(body))


@ApiRoute("POST roster", "desk", 202, max_bytes=MAX_IMPORT_BYTES, per_minute=120)
def import_roster(call: Call, body: ImportRequest) -> Job[ImportProgress, RosterResult]:
    """Start a job that applies all rows or none, and then enrols `photos`.

    `photos` maps file names to their content, which a dry run does not read. If the result has
    `faults`, nothing was changed. With `badges`, each person gets one, on a sheet of cards or
    `stickers` that `badge-sheets` lists; stopping the job enrols nobody, unless saving has begun.
    Without, they are walk-up credentials, and stopping keeps those that were enrolled by then.
    Give a dry run's `review` as `if_review`, and the job fails rather than do anything else.
    """

    def work(job: Job[ImportProgress, RosterResult], stop: Event) -> RosterResult:
        def report(stage: str, done: int, total: int) -> None:
            job.progress = ImportProgress(stage, done, total)
            if stop.is_set():
                raise HttpError(409, "stopped", "The import was stopped.", "Import it again.")

        options = asdict(body) | {"badges": body.badges or None}
        run = partial(call.background_site.roster, **options, progress=report)
        if body.dry_run or not body.badges:
            return run()
        with call.console.sheets.making(call.caller) as sheet:
            sheet.keep(result := run())
        return result.with_sheet(None)  # The job may outlive the sheet's use.

    job = call.console.jobs.start(call.caller, work)
    if not body.dry_run:
        call.console.imports.keep(call.operator, job)
    return job


@ApiRoute("GET badge-sheets", "desk")
def list_sheets(call: Call) -> list[SheetView]:
    """The caller's own print sheets that are not yet confirmed. Nobody else can see them."""
    return call.console.sheets.of(call.caller)


@ApiRoute("GET badge-sheets/{sheet_id}", "desk", media_type="application/pdf", per_minute=60)
def download_sheet(call: Call, sheet_id: str) -> bytes:
    """It is kept in memory for an hour. If it is never downloaded, its badges are cancelled."""
    call.name_download("badges.pdf")
    return call.console.sheets.find(call.caller, sheet_id).download()


@ApiRoute("DELETE badge-sheets/{sheet_id}", "desk")
def confirm_sheet(call: Call, sheet_id: str) -> None:
    """Say that it has printed, so that the console forgets it. Its badges keep working."""
    call.console.sheets.settle(call.caller, sheet_id, Sheet.confirm)


@ApiRoute("POST badge-sheets/{sheet_id}/cancel", "desk", per_minute=60)
def cancel_sheet(call: Call, sheet_id: str) -> None:
    """Cancel every badge on a sheet that was lost, so that the photos can be imported again."""
    call.console.sheets.settle(call.caller, sheet_id, Sheet.cancel)


@ApiRoute("GET roster", "desk", media_type="text/csv", per_minute=60)
def export_roster(call: Call) -> bytes:
    """Everyone as CSV. It holds card numbers, and no biometric or code."""
    call.name_download("people.csv")
    # The byte order mark tells Excel that it is UTF-8.
    return call.background_site.export_roster().removeprefix("\ufeff").encode("utf-8-sig")
