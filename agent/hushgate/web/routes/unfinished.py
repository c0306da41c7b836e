"""Gives an operator back what a reload or a closed tab would lose: a badge, an import's outcome."""

from typing import TypeVar

from msgspec import Struct

from hushgate.site.roster.importing import RosterResult
from hushgate.web.answers import HttpError
from hushgate.web.console import Job, NewBadgeView
from hushgate.web.routes.roster import ImportProgress
from hushgate.web.routing import ApiRoute, Call

T = TypeVar("T")


class BadgeHolder(Struct):
    person: str
    person_id: str


class Unfinished(Struct):
    badges: list[BadgeHolder]
    has_import: bool


@ApiRoute("GET unfinished", "desk")
def list_unfinished(call: Call) -> Unfinished:
    """What the console keeps for the caller. It keeps nothing for a token."""
    holders = [BadgeHolder(one.person, id_) for id_, one in _working_badges(call).items()]
    return Unfinished(holders, bool(call.console.imports.of(call.caller)))


@ApiRoute("GET unfinished/badges/{person_id}", "desk", per_minute=600)
def read_new_badge(call: Call, person_id: str) -> NewBadgeView:
    """The badge that the caller made for them in the last 15 minutes, and has not handed over."""
    return _required(_working_badges(call).get(person_id))


@ApiRoute("DELETE unfinished/badges/{person_id}", "desk")
def forget_new_badge(call: Call, person_id: str) -> None:
    """Say that it is handed over. It keeps working, and cannot be had again."""
    call.console.new_badges.drop(call.caller, person_id)


@ApiRoute("GET unfinished/import", "desk")
def read_last_import(call: Call) -> Job[ImportProgress, RosterResult]:
    """The caller's last import, for an hour from its start."""
    return _required(next(iter(call.console.imports.of(call.caller).values()), None))


@ApiRoute("DELETE unfinished/import", "desk")
def forget_last_import(call: Call) -> None:
    """Say that its outcome was seen. This does not stop it."""
    call.console.imports.drop(call.caller)


def _required(kept: T | None) -> T:
    if kept is None:
        raise HttpError(404, "not_kept", "The console keeps no such thing for you.")
    return kept


def _working_badges(call: Call) -> dict[str, NewBadgeView]:
    """Forget any that was cancelled meanwhile, or whose holder was erased."""
    kept, site = call.console.new_badges, call.site
    for person_id, new in kept.of(call.caller).items():
        held = site.badges(person_id) if site.store.person_with_id(person_id) else ()
        if new.number not in (one.number for one in held):
            kept.drop(call.caller, person_id)
    return kept.of(call.caller)
