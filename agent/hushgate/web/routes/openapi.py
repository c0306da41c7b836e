"""The API's description of itself, made from the types and limits of its routes."""

import inspect
import re
from typing import Any

from msgspec.json import schema_components

from hushgate import __version__
from hushgate.web.answers import JSON, ErrorAnswer
from hushgate.web.routing import API, ApiRoute, Call

BINARY = {"schema": {"type": "string", "format": "binary"}}


@ApiRoute("GET openapi.json", "viewer")
def describe_the_api(call: Call) -> dict[str, Any]:
    """Each route has `x-role`, `x-max-bytes` and `x-per-minute`."""
    routes: list[ApiRoute] = call.request.app.state.routes
    kinds = {ErrorAnswer: None} | {one.schema: None for one in routes if one.media_type == JSON}
    kinds |= {one.types["body"]: None for one in routes if "body" in one.types}
    references, components = schema_components(kinds, ref_template="#/components/schemas/{name}")
    content = {kind: {JSON: {"schema": one}} for kind, one in zip(kinds, references, strict=True)}
    paths: dict[str, dict[str, Any]] = {}
    for route in routes:
        paths.setdefault(API + route.path, {})[route.method.lower()] = _operation(route, content)
    token = {"type": "http", "scheme": "bearer"}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Hushgate", "version": __version__},
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"token": token}},
    }


def _operation(route: ApiRoute, content: dict[Any, Any]) -> dict[str, Any]:
    """`content` has the OpenAPI content object of each type that is sent as JSON."""
    result: dict[str, Any] = {"description": "Done."}
    if route.status != 204:
        is_json = route.media_type == JSON
        result["content"] = content[route.schema] if is_json else {route.media_type: BINARY}
    refusal = {"description": "A refusal.", "content": content[ErrorAnswer]}
    responses = {"default": refusal, str(route.status): result}
    for status in route.other_statuses:
        either = {"anyOf": [content[one][JSON]["schema"] for one in (route.schema, ErrorAnswer)]}
        body = content[route.schema] if status < 400 else {JSON: {"schema": either}}
        responses[str(status)] = {"description": "Not all of it was done.", "content": body}
    operation = {
        "operationId": route.function.__name__,
        "tags": [route.function.__module__.rpartition(".")[2]],
        "description": inspect.getdoc(route.function) or "",
        "parameters": _parameters(route),
        "responses": responses,
        "security": [] if route.role == "anyone" else [{"token": []}],
        "x-role": route.role,
        "x-max-bytes": route.max_bytes,
        "x-per-minute": route.per_minute,
    }
    if kind := route.types.get("body"):
        body = {"*/*": BINARY} if kind is bytes else content[kind]
        operation["requestBody"] = {"required": True, "content": body}
    return operation


def _parameters(route: ApiRoute) -> list[dict[str, Any]]:
    text = {"type": "string"}
    found = [(name, "path", True, text) for name in re.findall(r"\{(\w+)\}", route.path)]
    found += [(name, "header", False, text) for name in route.headers]
    if kind := route.types.get("query"):
        query = schema_components([kind])[1][kind.__name__]
        for name, schema in query["properties"].items():
            found.append((name, "query", name in query["required"], schema))
    return [dict(zip(("name", "in", "required", "schema"), one, strict=True)) for one in found]
