"""Checks a route's role, rate and size before any of the request's body is read."""

import math
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from hushgate.policy.throttle import RateCap
from hushgate.records.operators import Operator, Role
from hushgate.support.operator import acting_as
from hushgate.web.answers import HttpError, error_answer
from hushgate.web.console import Console

API = "/api/v1"
# No form can send this header, and no other origin's script may. So it shows who sent a cookie.
CSRF_HEADER = "X-Hushgate-Console"
USUAL_BYTES = 2**20
USUAL_PER_MINUTE = 6000
MAX_LARGE_BODIES = 4


def needs(
    role: Role | Literal["anyone"],
    *,
    max_bytes: int = USUAL_BYTES,
    per_minute: int = USUAL_PER_MINUTE,
) -> dict[str, Any]:
    """Return a route's `openapi_extra`. What is enforced is therefore what is published."""
    security: list[dict[str, list[str]]] = [] if role == "anyone" else [{"token": []}]
    limits = {"x-max-bytes": max_bytes, "x-per-minute": per_minute}
    return {"security": security, "x-role": role, **limits}


class GuardedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, terms = super().get_route_handler(), self.openapi_extra or {}
        role = terms["x-role"]  # A route that names none stops the console from starting.

        async def guarded(request: Request) -> Response:
            console: Console = request.app.state.console
            try:
                operator = request.state.operator = await run_in_threadpool(caller, request)
                _check_role(request, operator, role)
                name = operator.logged_as if operator else ""
                _check_rate(console, (self.unique_id, name), terms["x-per-minute"])
                with (
                    _room_for_body(console, request, terms["x-max-bytes"]),
                    acting_as(name or None),
                ):
                    return await handle(request)
            except RequestValidationError as error:
                return error_answer(_malformed(error))
            except (HTTPException, ClientDisconnect):
                return error_answer(HttpError(400, "bad_request", "The body cannot be read."))
            except Exception as error:
                return error_answer(error)

        return guarded


def api_router(tag: str) -> APIRouter:
    return APIRouter(prefix=API, tags=[tag], route_class=GuardedRoute)


def cookie_name(request: Request) -> str:
    """Cookies ignore ports, so the name keeps two consoles on one machine apart."""
    return f"hushgate-{request.url.port or 0}"


def caller(request: Request) -> Operator | None:
    """Return who holds the request's token or cookie. A stream asks again as it goes."""
    console: Console = request.app.state.console
    if (authorization := request.headers.get("authorization")) is not None:
        scheme, _, token = authorization.partition(" ")
        is_bearer = scheme.lower() == "bearer"
        return console.site.operators.with_token(token.strip()) if is_bearer else None
    return console.sign_ins.operator(request.cookies.get(cookie_name(request), ""))


def _check_role(request: Request, operator: Operator | None, role: Any) -> None:
    if role != "anyone" and operator is None:
        problem, hint = "You are not signed in.", "Sign in, or send a valid token."
        raise HttpError(401, "not_signed_in", problem, hint, WWW_Authenticate="Bearer")
    has_cookie = operator is not None and operator.kind == "operator"
    if has_cookie and request.method != "GET" and CSRF_HEADER not in request.headers:
        raise HttpError(403, "foreign_origin", "Only the console's own pages can do that.")
    if role != "anyone" and operator and not operator.may_act_as(role):
        raise HttpError(403, "forbidden", f"That needs the {role} role.", "Ask an admin.")


def _check_rate(console: Console, key: tuple[str, str], per_minute: int) -> None:
    cap = console.rate_caps.setdefault(key, RateCap(per_minute))
    now = console.site.device.clock.monotonic()
    if seconds := math.ceil(cap.wait(now)):
        problem, hint = f"That is limited to {per_minute} a minute.", f"Wait {seconds} s."
        raise HttpError(429, "too_many", problem, hint, Retry_After=str(seconds))
    cap.count(now)


@contextmanager
def _room_for_body(console: Console, request: Request, max_bytes: int) -> Iterator[None]:
    """The server holds a body to its declared length, so one with none is refused."""
    if "transfer-encoding" in request.headers:
        raise HttpError(411, "length_needed", "The request needs a Content-Length.")
    size = int(request.headers.get("content-length", 0))
    if size > max_bytes:
        problem = f"That is over the limit of {max_bytes / 2**20:g} MiB."
        raise HttpError(413, "too_large", problem, "Send less at a time, or smaller pictures.")
    is_large = size > USUAL_BYTES
    if is_large and console.large_bodies >= MAX_LARGE_BODIES:
        problem = "Too many large uploads are under way."
        raise HttpError(429, "too_many", problem, "Try again shortly.", Retry_After="1")
    console.large_bodies += is_large
    try:
        yield
    finally:
        console.large_bodies -= is_large


def _malformed(error: RequestValidationError) -> HttpError:
    """Name the field and the fault, and never the value, which may be a secret or a picture."""
    first = error.errors()[0]
    field = ".".join(str(part)[:40] for part in first["loc"][1:]) or "body"
    return HttpError(400, "bad_request", f"{field}: {first['msg']}.")


async def _console(request: Request) -> Console:
    return request.app.state.console


async def _operator(request: Request) -> Operator:
    return request.state.operator


ThisConsole = Annotated[Console, Depends(_console)]
Caller = Annotated[Operator, Depends(_operator)]
