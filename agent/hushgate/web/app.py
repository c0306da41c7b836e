"""Puts the console together: the routes, the pages' files and the guard."""

import pkgutil
from collections.abc import Collection
from importlib import import_module

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from hushgate.web import routes
from hushgate.web.answers import HttpError, error_answer
from hushgate.web.console import Console
from hushgate.web.routing import API, ApiRoute
from hushgate.web.server import Guard

NO_ROUTE = HttpError(404, "not_found", "There is no such route.", f"See {API}openapi.json.")
ROUTES = [
    value
    for module in pkgutil.iter_modules(routes.__path__, f"{routes.__name__}.")
    for value in vars(import_module(module.name)).values()
    if isinstance(value, ApiRoute)
]


def console_app(console: Console, hosts: Collection[str] = ()) -> ASGIApp:
    """`hosts` are this server's names, besides those of loopback."""
    app = Starlette(exception_handlers={HTTPException: lambda *_: error_answer(NO_ROUTE)})
    app.state.console, app.state.routes = console, ROUTES
    for route in ROUTES:
        app.add_route(API + route.path, route.answer, [route.method])  # type: ignore[arg-type]
    app.mount("/", StaticFiles(packages=[("hushgate.web", "static")], html=True))
    return Guard(app, hosts)
