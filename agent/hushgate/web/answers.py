"""Turns errors into JSON answers, with the command line's reasons."""

import logging
import traceback
from pathlib import Path
from typing import Self

import msgspec
from msgspec import Struct
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from hushgate import errors

JSON = "application/json"
STATUSES = {
    errors.UsageError: 400,
    errors.NoMatchError: 422,
    errors.UnusableSampleError: 422,
    errors.RefusedError: 409,
    errors.SiteError: 503,
}
NOT_FOUND = frozenset({"unknown_person", "unknown_door", "unknown_operator", "unknown_token"})


class HttpError(errors.HushgateError):
    """A refusal that only HTTP has, with its status."""

    def __init__(
        self, status: int, reason: str, problem: str, hint: str = "", **headers: str
    ) -> None:
        super().__init__(reason, problem, hint)
        self.status = status
        self.headers = {name.replace("_", "-"): value for name, value in headers.items()}


class ErrorAnswer(Struct):
    """A refusal. `reason` is stable, and `message` is for people."""

    reason: str
    message: str

    @classmethod
    def of(cls, error: HttpError) -> Self:
        return cls(error.reason, str(error).encode(errors="replace").decode())


def error_answer(error: Exception) -> Response:
    known = as_known(error)
    return Response(msgspec.json.encode(ErrorAnswer.of(known)), known.status, known.headers, JSON)


def body_size(request: Request, max_bytes: int) -> int:
    """Return the body's declared length, which the server enforces. Refuse one with none."""
    if "transfer-encoding" in request.headers:
        raise HttpError(411, "length_needed", "The request needs a Content-Length.")
    if (size := int(request.headers.get("content-length", 0))) > max_bytes:
        limit = f"{max_bytes // 2**20} MiB" if max_bytes >= 2**20 else f"{max_bytes:,} bytes"
        hint = "Send less at a time, or smaller pictures."
        raise HttpError(413, "too_large", f"That is over the limit of {limit}.", hint)
    return size


def as_known(error: Exception) -> HttpError:
    if isinstance(error, HttpError):
        return error
    if isinstance(error, ClientDisconnect):
        return HttpError(400, "bad_request", "The body cannot be read.")
    if isinstance(error, errors.HushgateError):
        status = next((code for kind, code in STATUSES.items() if isinstance(error, kind)), 500)
        status = 404 if error.reason in NOT_FOUND else status
        return HttpError(status, error.reason, error.problem, error.hint)
    # A library's message could quote a sample or a secret, so only the place is shown.
    place = traceback.extract_tb(error.__traceback__)[-1]
    problem = f"Unexpected {type(error).__name__} at {Path(place.filename).name}:{place.lineno}."
    logging.getLogger("hushgate.web").error(problem)
    return HttpError(500, "unexpected", problem, "Look at the System page, and report this.")
