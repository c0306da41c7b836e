"""Work that outlasts one request, such as an import. Its owner polls it, or stops it."""

import contextvars
import secrets
import threading
from collections.abc import Callable
from typing import Any, Generic, Literal, TypeVar

from msgspec import Struct

from hushgate.web.answers import ErrorAnswer, HttpError, as_known

MAX_JOBS = 32
# A result may hold a badge, so one that nobody fetches is soon dropped.
KEPT_SECONDS = 120
Progress = TypeVar("Progress")
Result = TypeVar("Result")


class Job(Struct, Generic[Progress, Result]):
    """Poll `jobs/{id}` until `state` is done or failed."""

    id: str
    state: Literal["running", "done", "failed"] = "running"
    progress: Progress | None = None
    result: Result | None = None
    error: ErrorAnswer | None = None


# It may set the job's `progress`, and it ends early once the event is set.
Work = Callable[[Job[Progress, Result], threading.Event], Result]


class Jobs:
    def __init__(self) -> None:
        self._jobs: dict[tuple[str, str], tuple[Job[Any, Any], threading.Event]] = {}

    def start(self, owner: str, work: Work[Progress, Result]) -> Job[Progress, Result]:
        """Run it on a thread of its own. Its changes are logged under the caller's operator."""
        if len(self._jobs) >= MAX_JOBS:
            raise HttpError(429, "too_many", "Too much is under way.", "Try again in a minute.")
        job: Job[Progress, Result] = Job(secrets.token_hex(16))
        stop = threading.Event()
        self._jobs[owner, job.id] = job, stop

        def run() -> None:
            nonlocal work
            try:
                job.result, job.state = work(job, stop), "done"
            except Exception as error:
                job.error, job.state = ErrorAnswer.of(as_known(error)), "failed"
            del work  # It may hold pictures.
            stop.wait(KEPT_SECONDS)
            self._jobs.pop((owner, job.id), None)

        in_context = contextvars.copy_context().run
        threading.Thread(target=in_context, args=(run,), name="job", daemon=True).start()
        return job

    def find(self, owner: str, job_id: str) -> tuple[Job[Any, Any], threading.Event]:
        if found := self._jobs.get((owner, job_id)):
            return found
        raise HttpError(404, "unknown_job", "That work has ended.", "Start it again.")

    def drop(self, owner: str, job_id: str) -> None:
        job, stop = self.find(owner, job_id)
        stop.set()
        if job.state != "running":
            self._jobs.pop((owner, job_id), None)

    def close(self) -> None:
        for _, stop in list(self._jobs.values()):
            stop.set()
