"""What a running console keeps in memory between requests, for its routes to share."""

import contextvars
import math
import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from msgspec import Struct

from hushgate.errors import SiteError
from hushgate.policy.throttle import Failures
from hushgate.records.names import name_key
from hushgate.records.results import Notice
from hushgate.site import Site
from hushgate.site.enrolment.capture import SampleCapture
from hushgate.site.history.sign_ins import SignInLog
from hushgate.site.operators import Operator
from hushgate.web.answers import ErrorAnswer, HttpError, as_known
from hushgate.web.kept import Kept
from hushgate.web.rates import Guesses, Rates
from hushgate.web.sheets import Sheets

# In seconds.
SIGN_IN_LIFE = 10 * 3600
SIGN_IN_IDLE = 30 * 60
MAX_SIGN_INS = 1000
MAX_UNKNOWN_NAMES = 10_000

MAX_JOBS = 32
# A result may hold people's details, so one that nobody fetches is soon dropped.
RESULT_SECONDS = 120
OWNER_CHECK_SECONDS = 0.25
Progress = TypeVar("Progress")
Result = TypeVar("Result")

MAX_CAPTURES = 16
CAPTURE_SECONDS = 900
NEW_BADGE_SECONDS = 900
LAST_IMPORT_SECONDS = 3600
T = TypeVar("T")


@dataclass
class _SignIn:
    name: str
    password_set: datetime | None
    began: float
    used: float


class SignIns:
    """Who is signed in, and the limits on guessing passwords."""

    def __init__(self, site: Site) -> None:
        self._site, self._clock = site, site.device.clock
        self.log = SignInLog(site.device)
        self._open: dict[str, _SignIn] = {}
        self._links: dict[str, Operator] = {}
        self._failures: dict[str, Failures] = {}
        self._lock = threading.Lock()
        # One password at a time, so that parallel guesses are all counted, and memory is bounded.
        self._checking = threading.Lock()

    def check_password(self, name: str, password: str) -> Operator:
        key = name_key(name)
        with self._checking:
            now, earlier = self._clock.now(), self._failures.get(key)
            if earlier and earlier.blocks(now):
                self.log.failed(name)
                raise _locked_out(math.ceil((earlier.ends - now).total_seconds()))
            if operator := self._site.operators.with_password(name, password):
                self._failures.pop(key, None)
                return operator
            self._failures[key] = Failures(earlier.count + 1 if earlier else 1, now)
            self._forget_unknown_names()
        self.log.failed(name)
        raise HttpError(401, "wrong_password", "The name or the password is wrong.")

    def end_lockout(self, name: str) -> None:
        self._failures.pop(name_key(name), None)

    def begin(self, operator: Operator) -> str:
        """Return the cookie's value."""
        cookie, now = secrets.token_urlsafe(), self._clock.monotonic()
        with self._lock:
            self._open[cookie] = _SignIn(operator.name, operator.password_set, now, now)
            if len(self._open) > MAX_SIGN_INS:
                del self._open[next(iter(self._open))]
        self.log.signed_in(operator)
        return cookie

    def end(self, cookie: str) -> None:
        with self._lock:
            self._open.pop(cookie, None)

    def operator(self, cookie: str) -> Operator | None:
        """Return them as they now stand, so that a removal or a new role applies at once."""
        now, sign_in = self._clock.monotonic(), self._open.get(cookie)
        if sign_in and now - sign_in.began < SIGN_IN_LIFE and now - sign_in.used < SIGN_IN_IDLE:
            operator = self._site.operators.named(sign_in.name)
            if operator and operator.password_set == sign_in.password_set:
                sign_in.used = now
                return operator
        self.end(cookie)
        return None

    def new_link(self, operator: Operator) -> str:
        """Return the secret of a link that signs them in once, with no password."""
        self._links[secret := secrets.token_urlsafe()] = operator
        return secret

    def use_link(self, secret: str) -> Operator:
        if operator := self._links.pop(secret, None):
            return operator
        raise HttpError(401, "bad_link", "This link has been used.", "Sign in with a password.")

    def _forget_unknown_names(self) -> None:
        """Keep real operators' counts, or a flood of other names would reset them."""
        if len(self._failures) > MAX_UNKNOWN_NAMES:
            known = {name_key(one.name) for one in self._site.operators.all("operator")}
            self._failures = {key: one for key, one in self._failures.items() if key in known}


def _locked_out(seconds: int) -> HttpError:
    wait = "a minute" if seconds <= 60 else f"{math.ceil(seconds / 60)} minutes"
    problem = "There have been too many wrong passwords for this name."
    hint = f"Try again in {wait}, or ask an admin for a new link."
    return HttpError(429, "locked_out", problem, hint, Retry_After=str(seconds))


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
    """Work that outlasts one request, such as an import. Its owner polls it, or stops it.

    It is stopped and forgotten if its owner is removed or demoted, here or on the command line.
    """

    def __init__(self, site: Site) -> None:
        self._site = site
        self._jobs: dict[tuple[str, str], tuple[Job[Any, Any], threading.Event]] = {}

    def start(self, owner: str, work: Work[Progress, Result]) -> Job[Progress, Result]:
        """Run it on a thread of its own. Its changes are logged under the caller's operator."""
        if len(self._jobs) >= MAX_JOBS:
            raise HttpError(429, "too_many", "Too much is under way.", "Try again in a minute.")
        job: Job[Progress, Result] = Job(secrets.token_hex(16))
        stop, began_as = threading.Event(), self._site.operators.logged_as(owner)
        self._jobs[owner, job.id] = job, stop

        def run() -> None:
            nonlocal work
            try:
                job.result, job.state = work(job, stop), "done"
            except Exception as error:
                job.error, job.state = ErrorAnswer.of(as_known(error)), "failed"
            del work  # It may hold pictures.
            stop.wait(RESULT_SECONDS)
            stop.set()
            self._jobs.pop((owner, job.id), None)

        def watch_owner() -> None:
            while not stop.wait(OWNER_CHECK_SECONDS):
                with suppress(SiteError):  # The work meets a damaged store by itself.
                    if not _is_still(began_as, self._site.operators.logged_as(owner)):
                        self._jobs.pop((owner, job.id), None)
                        stop.set()

        threading.Thread(target=watch_owner, name="job's owner", daemon=True).start()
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


def _is_still(earlier: Operator | None, now: Operator | None) -> bool:
    """Whether it is the same account, and not a new one of that name, with no less of a role."""
    return bool(earlier and now and now.created == earlier.created and now.may_act_as(earlier.role))


@dataclass(frozen=True)
class CaptureView:
    id: str
    modality: str
    taken: int
    is_recognised: bool
    failed_tests: int
    # The numbers of the pictures that are held, and of those that seem to show another person.
    pictures: list[int]
    unlike: list[int]


@dataclass
class HeldCapture:
    id: str
    samples: SampleCapture
    _saving: threading.Lock = field(default_factory=threading.Lock)
    _saved: tuple[object, Any] | None = field(default=None, repr=False)

    def save_once(self, form: object, save: Callable[[], T]) -> T:
        """Save once, and repeat the answer for the same form: a lost answer may hold a badge."""
        with self._saving:
            if self._saved is None:
                self._saved = form, save()
                self.samples.close()
            if self._saved[0] != form:
                raise HttpError(409, "already_saved", "These samples were enrolled already.")
            return self._saved[1]

    def view(self) -> CaptureView:
        one = self.samples
        tests = one.is_recognised, one.failed_tests
        return CaptureView(self.id, one.modality, one.taken, *tests, one.pictures, one.unlike())


class Captures(Kept[HeldCapture]):
    """The enrolments under way. Each holds samples, so an abandoned one is soon dropped."""

    def __init__(self) -> None:
        super().__init__(CAPTURE_SECONDS, on_drop=lambda held: held.samples.close())

    def hold(self, owner: str, samples: SampleCapture) -> HeldCapture:
        if len(self) >= MAX_CAPTURES:
            raise HttpError(429, "too_many", "Too many enrolments are under way.", "Finish one.")
        held = HeldCapture(secrets.token_hex(16), samples)
        self._put(owner, held, held.id)
        return held

    def find(self, owner: str, capture_id: str) -> HeldCapture:
        if held := self.of(owner).get(capture_id):
            return held
        raise HttpError(404, "unknown_capture", "Those samples were dropped.", "Start again.")


class NewBadgeView(Struct):
    """`badge` is a PNG, and `badge_text` is what its code says. The site cannot make them again."""

    person: str
    person_id: str
    number: int
    badge: bytes | None
    badge_text: str | None
    warnings: tuple[Notice, ...]


@dataclass
class Console:
    site: Site
    # The same folder, opened again. Long work uses it, so that pages never wait for its connection.
    background_site: Site
    # Set only for a demonstration: the address of its simulated door's screen.
    demo_screen: str | None = None
    captures: Captures = field(default_factory=Captures)
    new_badges: Kept[NewBadgeView] = field(default_factory=lambda: Kept(NEW_BADGE_SECONDS))
    imports: Kept[Job[Any, Any]] = field(default_factory=lambda: Kept(LAST_IMPORT_SECONDS))
    # Set when the server stops, so that streams can end.
    closing: threading.Event = field(default_factory=threading.Event)
    rates: Rates = field(default_factory=Rates)
    guesses: Guesses = field(default_factory=Guesses)
    large_bodies: int = 0  # How many are in memory.
    streams: int = 0  # How many streams of events are open.
    sign_ins: SignIns = field(init=False)
    sheets: Sheets = field(init=False)
    jobs: Jobs = field(init=False)

    def __post_init__(self) -> None:
        self.sign_ins, self.sheets = SignIns(self.site), Sheets(self.background_site)
        self.jobs = Jobs(self.site)

    def warm_up(self) -> None:
        """Read the people now, so that the first search need not. A fault will show on a page."""
        with suppress(SiteError):
            for site in (self.site, self.background_site):
                site.search_people("", limit=1)

    def close(self) -> None:
        self.closing.set()
        self.sign_ins.log.end_period()
        self.jobs.close()
        self.captures.close()
        self.new_badges.close()
        self.imports.close()
        self.sheets.close()
