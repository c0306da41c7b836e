"""The site's health, what a theft would give away, backups, and following any route's job."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, convert

from hushgate.device.problems import Problem
from hushgate.diagnostics.doctor import Check, Remaining, Report
from hushgate.diagnostics.metrics import as_metrics
from hushgate.diagnostics.theft import Theft
from hushgate.errors import SiteError
from hushgate.web.console import Job
from hushgate.web.routing import ApiRoute, Call

CHUNK_BYTES = 2**20
PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8"
HASHES = re.compile(r" \(thumbprint [^)]*\)| ?\b[0-9a-f]{16,}\b")
Passphrase = Annotated[str, Meta(max_length=1024)]


class ExpectationView(Struct):
    """What `doctor` expects of a modality, without the threshold, which is a score."""

    modality: str
    preset: str
    credentials: int
    calibrated: bool
    stranger_rate: float | None
    extrapolated: bool
    recognition_rate: float | None
    advice: str | None
    is_search: bool
    # If so, the stranger rate is the worst group's.
    is_by_probe: bool


class DoctorView(Struct):
    ok: bool
    checks: list[Check]
    expectations: list[ExpectationView]
    remaining: tuple[Remaining, ...]


class HealthView(Struct):
    ok: bool
    problems: list[Problem]


@ApiRoute("GET health", "viewer", other_statuses=(503,), per_minute=600)
def read_health(call: Call) -> HealthView:
    """The status is 200 if nothing is wrong, or else 503."""
    health = call.site.health()
    call.response.status_code = 200 if health else 503
    problems = [replace(one, detail=HASHES.sub("", one.detail)) for one in health.problems]
    return HealthView(bool(health), problems)


@ApiRoute("GET metrics", "viewer", media_type="text/plain", per_minute=600)
def read_metrics(call: Call) -> bytes:
    """The same as Prometheus text, with each gate's state. It holds no names."""
    call.response.headers["Content-Type"] = PROMETHEUS_TEXT
    doors = []
    with suppress(SiteError):  # The metrics name the problem.
        doors = call.site.doors()
    return as_metrics(call.site.device, doors)


@ApiRoute("POST doctor", "viewer", 202, per_minute=12)
def run_doctor(call: Call) -> Job[None, DoctorView]:
    """Start a job that checks models, key, store and rules, as `hushgate doctor` does."""
    return call.console.jobs.start(call.caller, lambda *_: _view(call.background_site.doctor()))


@ApiRoute("GET theft", "viewer", per_minute=120)
def describe_a_theft(call: Call) -> Theft:
    """What a thief would get, given the key's custody and the modes in use."""
    theft = call.background_site.theft()
    return replace(theft, protection=HASHES.sub("", theft.protection))


@ApiRoute("POST backup", "admin", media_type="application/octet-stream", per_minute=6)
def download_backup(call: Call, *, passphrase: Passphrase) -> Iterator[bytes]:
    """The encrypted file. `X-Backup-Notes` is a JSON array of what had to be left out."""
    made, file = call.background_site.open_backup(passphrase)
    notes = json.dumps([HASHES.sub("", note) for note in made.notes])
    call.response.headers.update({"Content-Length": str(made.bytes), "X-Backup-Notes": notes})
    call.name_download(Path(made.file).name)
    with file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk
    call.background_site.count_as_backed_up()  # A cancelled download never comes this far.


@ApiRoute("GET jobs/{job_id}", "viewer")
def read_job(call: Call, job_id: str) -> Job[Any, Any]:
    """Only its owner sees it. The route that started it gives the types of its fields."""
    return call.console.jobs.find(call.caller, job_id)[0]


@ApiRoute("DELETE jobs/{job_id}", "viewer")
def drop_job(call: Call, job_id: str) -> None:
    """Ask it to stop, and forget its result."""
    call.console.jobs.drop(call.caller, job_id)


def _view(report: Report) -> DoctorView:
    checks = [replace(one, detail=HASHES.sub("", one.detail)) for one in report.checks]
    expectations = convert(report.expectations, list[ExpectationView], from_attributes=True)
    return DoctorView(bool(report), checks, expectations, report.remaining)
