"""Makes an API route of a typed function: checks the caller, decodes, calls, and encodes.

    @ApiRoute("POST tokens", "admin", 201)
    def add_token(call: Call, *, name: Text, role: Role) -> NewToken: ...

Keyword-only parameters are fields: of the query string for GET and DELETE or beside a `body` of
bytes, and otherwise of the JSON body. To take them as one struct, name it `query` or `body`.
Any other field is refused, even in the query of a route that takes none.
The OpenAPI document is made from the same types and limits, so it says what is enforced.
"""

import math
import re
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, contextmanager, nullcontext
from dataclasses import dataclass
from inspect import Parameter, isasyncgen, signature
from types import NoneType
from typing import Annotated, Any, Literal, get_origin, get_type_hints
from urllib.parse import unquote

import msgspec
from msgspec import Meta, Struct
from starlette.concurrency import iterate_in_threadpool, run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from hushgate.device.change_log import if_unchanged
from hushgate.site.operators import Operator, Role
from hushgate.support.operator import acting_as
from hushgate.web.answers import JSON, HttpError, body_size, error_answer
from hushgate.web.connections import CALLER
from hushgate.web.console import Console

API = "/api/v1/"
# No form can send this header, and no other origin's script may. So it shows who sent a cookie.
CSRF_HEADER = "X-Hushgate-Console"
# A page says whom it shows as signed in, as "role name". Every tab sends the same cookie.
OPERATOR_HEADER = "X-Hushgate-Operator"
# The `sequence` of the person whom a change is to, as the caller last saw them.
SEQUENCE_HEADER = "X-Hushgate-If-Sequence"
USUAL_BYTES = 2**20
MAX_PICTURE_BYTES = 64 * 2**20
MAX_LARGE_BODIES = 4
FAULT_AND_FIELD = re.compile(r"(.*?)(?: - at `\$\.?([\w.\[\]]*)`)?\Z", re.DOTALL)
# Set while the last good settings stand in for site.toml.
WARNING_HEADER = "X-Settings-Mistake"

Text = Annotated[str, Meta(max_length=256)]


class Input(Struct, forbid_unknown_fields=True):
    """A misspelt field is an error, since ignoring it could leave access wider than was meant."""


class Call:
    """One request. A route may set the status, headers and cookies of `response`."""

    def __init__(self, request: Request, status: int) -> None:
        self.console: Console = request.app.state.console
        self.site, self.background_site = self.console.site, self.console.background_site
        self.request, self.response = request, Response(status_code=status)
        del self.response.headers["content-length"]
        # Cookies ignore ports, so the name keeps two consoles on one machine apart.
        self.cookie_name = f"hushgate-{request.url.port or 0}"
        self.cookie = request.cookies.get(self.cookie_name, "")
        self.operator: Operator | None = None

    def identify(self) -> Operator | None:
        """Find who holds the request's token or cookie. A stream asks again as it goes."""
        scheme, _, token = self.request.headers.get("authorization", "").partition(" ")
        if "authorization" not in self.request.headers:
            self.operator = self.console.sign_ins.operator(self.cookie)
        elif scheme.lower() == "bearer":
            self.operator = self.site.operators.with_token(token.strip())
        return self.operator

    @property
    def caller(self) -> str:
        """The operator's name as the log has it. It is empty if nobody is signed in."""
        return self.operator.logged_as if self.operator else ""

    def name_download(self, file_name: str) -> None:
        self.response.headers["Content-Disposition"] = f'attachment; filename="{file_name}"'

    def link_next_page(self, **place: object) -> None:
        url = self.request.url.include_query_params(**place)
        self.response.headers["Link"] = f'<{url}>; rel="next"'

    def count_pages(self, total: int, next_offset: int) -> None:
        self.response.headers["X-Total-Count"] = str(total)
        if next_offset < total:
            self.link_next_page(offset=next_offset)


@dataclass
class ApiRoute:
    """A function with a `media_type` returns bytes, or yields them. Any other answers in JSON."""

    name: str  # Such as "GET people/{person_id}".
    role: Role | Literal["anyone"]
    status: int = 200
    other_statuses: tuple[int, ...] = ()  # Those that the function may set, for the same result.
    media_type: str = JSON
    schema: Any = None  # The type that the result conforms to, if the function returns plain dicts.
    headers: tuple[str, ...] = ()  # Those that the function reads.
    max_bytes: int = USUAL_BYTES
    per_minute: int = 6000

    def __call__(self, function: Callable[..., Any]) -> "ApiRoute":
        self.method, self.path = self.name.split()
        self.function, self.types = function, get_type_hints(function, include_extras=True)
        self.schema = self.schema or self.types["return"]
        if self.schema is NoneType:
            self.status = 204
        self.place_of_keywords = None
        if keywords := _keyword_fields(function, self.types):
            is_query = self.method in ("GET", "DELETE") or "body" in self.types
            self.place_of_keywords = place = "query" if is_query else "body"
            name = f"{function.__name__}_{place}".title().replace("_", "")
            self.types[place] = msgspec.defstruct(name, keywords, bases=(Input,), kw_only=True)
        body_fields = getattr(self.types.get("body"), "__struct_fields__", ())
        is_about_a_person = self.path.startswith("people/") or "person_id" in body_fields
        if is_about_a_person and self.method != "GET":
            self.headers += (SEQUENCE_HEADER,)
        return self

    async def answer(self, request: Request) -> ASGIApp:
        """Role and size are checked before any of the body is read."""
        call = Call(request, self.status)
        try:
            self._check_role(request, await run_in_threadpool(call.identify))
            request.scope["state"][CALLER] = call.caller
            if call.operator:
                self._check_rate(call)
            with _room_for(call.console, body_size(request, self.max_bytes)):
                body = await request.body() if "body" in self.types else b""
                arguments = await run_in_threadpool(self._arguments, request, body)
                if not call.operator:
                    self._check_rate(call)  # Only now, since a malformed request guesses nothing.
                is_guess = self.role == "anyone" and self.method != "GET"
                async with call.console.guesses.turn() if is_guess else nullcontext():
                    with acting_as(call.caller or None):
                        result = await run_in_threadpool(self._run, call, arguments)
                        return await self._respond(call, result)
        except Exception as error:
            return error_answer(error)

    def _check_role(self, request: Request, operator: Operator | None) -> None:
        if self.role != "anyone" and operator is None:
            problem, hint = "You are not signed in.", "Sign in, or send a valid token."
            raise HttpError(401, "not_signed_in", problem, hint, WWW_Authenticate="Bearer")
        has_cookie = operator is not None and operator.kind == "operator"
        if has_cookie and self.method != "GET" and CSRF_HEADER not in request.headers:
            raise HttpError(403, "foreign_origin", "Only the console's own pages can do that.")
        if self.role == "anyone" or operator is None:
            return
        shown = request.headers.get(OPERATOR_HEADER)
        if shown is not None and unquote(shown) != f"{operator.role} {operator.name}":
            problem = "Who is signed in, or their role, has changed, so nothing was done."
            raise HttpError(409, "operator_changed", problem, "Try again.")
        if not operator.may_act_as(self.role):
            raise HttpError(403, "forbidden", f"That needs the {self.role} role.", "Ask an admin.")

    def _check_rate(self, call: Call) -> None:
        """Count by caller, or by address for one who has not signed in."""
        address = call.request.client.host if call.request.client and not call.operator else ""
        key, now = (self.name, call.caller, address), call.site.device.clock.monotonic()
        if seconds := math.ceil(call.console.rates.count(key, self.per_minute, now)):
            problem, hint = f"That is limited to {self.per_minute} a minute.", f"Wait {seconds} s."
            raise HttpError(429, "too_many", problem, hint, Retry_After=str(seconds))

    def _arguments(self, request: Request, body: bytes) -> dict[str, Any]:
        arguments = dict(request.path_params)
        with _naming_the_fault("query"):
            query = _decode_query(request, self.types.get("query", Input))
        if "query" in self.types:
            arguments["query"] = query
        if kind := self.types.get("body"):
            with _naming_the_fault("body"):
                arguments["body"] = body if kind is bytes else _decode_body(request, body, kind)
        if self.place_of_keywords:
            arguments |= msgspec.structs.asdict(arguments.pop(self.place_of_keywords))
        return arguments

    def _run(self, call: Call, arguments: dict[str, Any]) -> Any:
        with if_unchanged(self._seen(call.request, arguments)):
            result = self.function(call, **arguments)
        if call.operator and (mistake := call.site.device.config.mistake):
            call.response.headers[WARNING_HEADER] = mistake.reason
        is_json = self.media_type == JSON and result is not None
        return msgspec.json.encode(result) if is_json else result

    def _seen(self, request: Request, arguments: dict[str, Any]) -> dict[str, int]:
        if (sequence := request.headers.get(SEQUENCE_HEADER)) is None:
            return {}
        person_id = arguments.get("person_id") or getattr(arguments.get("body"), "person_id", None)
        if not (person_id and re.fullmatch("[0-9]{1,19}", sequence)):
            problem = f"{SEQUENCE_HEADER} is a number, and goes only with a change to one person."
            raise HttpError(400, "bad_request", problem)
        return {person_id: int(sequence)}

    async def _respond(self, call: Call, result: Any) -> ASGIApp:
        status, headers = call.response.status_code, call.response.headers
        if result is None or isinstance(result, bytes):
            return Response(result, status, headers, None if result is None else self.media_type)
        chunks: Any = result if isasyncgen(result) else iterate_in_threadpool(result)
        # A fault before the first chunk is an error answer. A later one breaks the stream off.
        first = await anext(chunks, b"")

        async def all_chunks() -> AsyncIterator[bytes]:
            yield first
            async for chunk in chunks:
                yield chunk

        async def stream(scope: Scope, receive: Receive, send: Send) -> None:
            response = StreamingResponse(all_chunks(), status, headers, self.media_type)
            async with aclosing(chunks):
                await response(scope, receive, send)

        return stream


def _keyword_fields(function: Callable[..., Any], types: dict[str, Any]) -> list[Any]:
    return [
        (name, types[name], msgspec.NODEFAULT if one.default is Parameter.empty else one.default)
        for name, one in signature(function).parameters.items()
        if one.kind is Parameter.KEYWORD_ONLY
    ]


def _decode_query(request: Request, kind: type[Input]) -> Input:
    hints, given = get_type_hints(kind), request.query_params
    lists = {name for name, hint in hints.items() if get_origin(hint) is list}
    for name in hints.keys() - lists:
        if len(given.getlist(name)) > 1:
            raise HttpError(400, "bad_request", f"The query has {name} twice.", "Give it once.")
    values = {name: given.getlist(name) if name in lists else given[name] for name in given}
    return msgspec.convert(values, kind, strict=False)


def _decode_body(request: Request, body: bytes, kind: type[Input]) -> Input:
    """JSON is taken under any Content-Type, which only helps to explain a body that is not JSON."""
    try:
        return msgspec.json.decode(body, type=kind)
    except msgspec.ValidationError:
        raise
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        if not body:
            problem = "The body is empty."
        elif request.headers.get("content-type", "").lower().startswith(JSON):
            problem = "The body is not valid JSON."
        else:
            problem = "The body is not JSON, and neither is its Content-Type."
        hint = f"Send a JSON object, as {JSON}, and not a form."
        raise HttpError(400, "bad_request", problem, hint) from None


@contextmanager
def _naming_the_fault(whole: str) -> Iterator[None]:
    """Name the field and the fault, and never the value, which may be a secret or a picture."""
    try:
        yield
    except msgspec.ValidationError as error:
        fault, field = FAULT_AND_FIELD.findall(str(error))[0]
        if fault.startswith(("Invalid enum value", "Invalid value")):
            fault = "That is not one of the choices"
        raise HttpError(400, "bad_request", f"{field or whole}: {fault[:80]}.") from None


@contextmanager
def _room_for(console: Console, body_bytes: int) -> Iterator[None]:
    is_large = body_bytes > USUAL_BYTES
    if is_large and console.large_bodies >= MAX_LARGE_BODIES:
        problem = "Too many large uploads are under way."
        raise HttpError(429, "too_many", problem, "Try again shortly.", Retry_After="1")
    console.large_bodies += is_large
    try:
        yield
    finally:
        console.large_bodies -= is_large
