"""Keeps an import's print sheet in memory until its owner has printed it, or given it up."""

import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct

from hushgate.errors import SiteError, UsageError
from hushgate.site import Site
from hushgate.site.roster.importing import RosterResult
from hushgate.web.answers import HttpError

MAX_SHEETS = 16
SHEET_SECONDS = 3600
# How long a console that is stopping waits for an import that has begun to save.
CLOSING_SECONDS = 30


class SheetView(Struct):
    """A `ready` sheet can be downloaded `until` then. It is `cancelled` if it never was."""

    id: str
    state: Literal["making", "ready", "expired", "cancelled"] = "making"
    badges: int = 0
    until: datetime | None = None
    downloaded: bool = False


class Sheet:
    def __init__(self, site: Site, owner: str) -> None:
        self.owner, self.view = owner, SheetView(secrets.token_hex(16))
        self.made = threading.Event()
        self._site, self._lock = site, threading.RLock()
        self._pdf: bytes | None = None
        self._numbers: dict[str, int] = {}  # Each badge on it, by its holder's ID.
        self._expiry = threading.Timer(SHEET_SECONDS, self.expire)
        self._expiry.daemon = True

    def keep(self, result: RosterResult) -> None:
        if not result.badge_sheet:
            return
        site, view = self._site, self.view
        enrolled = [one.person_id for one in result.photos if one.reason == "enrolled"]
        until = site.device.clock.whole_seconds() + timedelta(seconds=SHEET_SECONDS)
        with self._lock:
            # First, so that no fault of the site's can lose it.
            self._pdf, view.until, view.badges = result.badge_sheet, until, len(enrolled)
            view.state = "ready"
            self._expiry.start()
            view.until = until.astimezone(site.timezone)
            holders = filter(None, map(site.store.person_with_id, enrolled))
            self._numbers = {one.id: one.badges_issued for one in holders}

    def download(self) -> bytes:
        with self._lock:
            self._require_made()
            if self._pdf is None:
                hint = "If nobody has it, cancel its badges and import the photos again."
                raise HttpError(409, "sheet_expired", "That sheet is no longer kept.", hint)
            self.view.downloaded = True
            return self._pdf

    def confirm(self) -> None:
        with self._lock:
            self._require_made()
            if not (self.view.downloaded or self.view.state == "cancelled"):
                problem = "Nobody has downloaded that sheet."
                raise HttpError(409, "not_downloaded", problem, "Print it, or cancel its badges.")
            self._forget()

    def cancel(self) -> None:
        """After a fault it can be asked again."""
        with self._lock:
            self._require_made()
            for person_id, number in self._numbers.items():
                with suppress(UsageError):  # That badge or person has gone already.
                    self._site.cancel_badge(person_id, number)
            self._forget()
            self.view.state = "cancelled"

    def expire(self) -> None:
        """Badges that nobody ever saw would only make the next import pass their holders over."""
        with self._lock:
            if self.view.state == "ready":
                self._forget()
                if not self.view.downloaded:
                    with suppress(SiteError):  # It stays listed, for its owner to cancel.
                        self.cancel()

    def _forget(self) -> None:
        self._expiry.cancel()
        self._pdf, self.view.state = None, "expired"

    def _require_made(self) -> None:
        if self.view.state == "making":
            raise HttpError(409, "busy", "That sheet is still being made.", "Wait for the import.")


class Sheets:
    """They are held apart from the import's job, which a closed tab or a lost answer would lose."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._held: dict[str, Sheet] = {}

    @contextmanager
    def making(self, owner: str) -> Iterator[Sheet]:
        """It is listed at once, and stays only if the import gives it badges to `keep`."""
        held = list(self._held.values())
        if len(held) >= MAX_SHEETS:
            spent = [one for one in held if one.view.state in ("expired", "cancelled")]
            if not spent:
                problem = "Too many sheets of badges are waiting to be printed."
                raise HttpError(429, "too_many", problem, "Print one, and confirm it.")
            self._held.pop(spent[0].view.id, None)
        sheet = Sheet(self._site, owner)
        self._held[sheet.view.id] = sheet
        try:
            yield sheet
        finally:
            if sheet.view.state == "making":
                self._held.pop(sheet.view.id, None)
            sheet.made.set()

    def of(self, owner: str) -> list[SheetView]:
        return [one.view for one in list(self._held.values()) if one.owner == owner]

    def find(self, owner: str, sheet_id: str) -> Sheet:
        sheet = self._held.get(sheet_id)
        if sheet is None or sheet.owner != owner:
            hint = "If nobody has it, cancel each badge on its holder's record, and import again."
            raise HttpError(404, "unknown_sheet", "That sheet is no longer kept.", hint)
        return sheet

    def settle(self, owner: str, sheet_id: str, how: Callable[[Sheet], None]) -> None:
        how(self.find(owner, sheet_id))
        self._held.pop(sheet_id, None)

    def close(self) -> None:
        for sheet in list(self._held.values()):
            sheet.made.wait(CLOSING_SECONDS)
            sheet.expire()
