"""The questions that the event log answers. `Site` has these methods too."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from hushgate.crypto.custody import Passphrase
from hushgate.device.context import DeviceContext
from hushgate.records.people import Person
from hushgate.support.clock import SYSTEM_CLOCK, Clock
from hushgate.support.paths import PathLike, site_folder

if TYPE_CHECKING:
    from hushgate.site.history.attendance import Attendance, DayCount
    from hushgate.site.history.filters import Kinds
    from hushgate.site.history.pages import Arrivals, HistoryPage
    from hushgate.site.history.rows import HistoryRow, LogCheck
    from hushgate.support.dates import Day, Moment


class LogQueries:
    device: DeviceContext

    def history(
        self,
        *,
        person: str | None = None,
        door: str | None = None,
        since: Moment = None,
        until: Moment = None,
        warn: Callable[[str], None] | None = None,
        on: Day = None,
        kind: Kinds = None,
    ) -> Iterator[HistoryRow]:
        """Return events, oldest first. `person` is a name or an ID, and times may be typed text.

        A damaged store is an error. With `warn`, it is a warning, and the rows have no names.
        `warn` also hears of a door that the site does not know.
        """
        from hushgate.site.history import rows as history
        from hushgate.site.history.filters import Question

        return history.history(self.device, Question(person, door, since, until, on, kind), warn)

    def history_as_csv(
        self, *, warn: Callable[[str], None] | None = None, **filters: Any
    ) -> Iterator[str]:
        """Return the same lines as `history_csv(history(...))`, more quickly."""
        from hushgate.site.history import rows as history
        from hushgate.site.history.filters import Question

        return history.history_as_csv(self.device, Question(**filters), warn)

    def history_page(
        self,
        *,
        person: str | None = None,
        door: str | None = None,
        since: Moment = None,
        until: Moment = None,
        on: Day = None,
        kind: Kinds = None,
        limit: int = 100,
        cursor: str | None = None,
    ) -> HistoryPage:
        """Return up to `limit` events, newest first. Give a page's `cursor` to get the next."""
        from hushgate.site.history import pages as history_pages
        from hushgate.site.history.filters import Question

        asked = Question(person, door, since, until, on, kind)
        return history_pages.history_page(self.device, asked, cursor, limit)

    def new_events(
        self,
        marker: str | None = None,
        *,
        person: str | None = None,
        door: str | None = None,
        kind: Kinds = None,
        limit: int = 100,
    ) -> Arrivals:
        """Return the events that have reached this log since `marker`, however old they are.

        With no marker, return no events, and the marker of the present end.
        """
        from hushgate.site.history import pages as history_pages
        from hushgate.site.history.filters import Question

        return history_pages.arrivals(self.device, Question(person, door, kind=kind), marker, limit)

    def attendance(
        self,
        *,
        person: str | None = None,
        door: str | None = None,
        since: Moment = None,
        until: Moment = None,
        on: Day = None,
    ) -> list[Attendance]:
        """Return a row for each day and person, by day and name. With no period, it is today's."""
        from hushgate.site.history import attendance
        from hushgate.site.history.filters import Question

        asked = Question(person, door, since, until, on)
        return attendance.attendance(self.device, asked, self._people_by_id())

    def _people_by_id(self) -> dict[str, Person]:
        return {one.id: one for one in self.device.store.people()}

    def attendance_by_day(self, **filters: Any) -> list[DayCount]:
        """Return how many people came in on each day that anyone did, filtered as `attendance`."""
        from hushgate.site.history import attendance
        from hushgate.site.history.filters import Question

        return attendance.by_day(self.device, Question(**filters))

    def check_log(self) -> LogCheck:
        from hushgate.site.history import rows as history

        return history.check_log(self.device.events)


class LogReader(LogQueries):
    """A site that is open only for its log. It loads no image or model library."""

    def __init__(
        self,
        folder: PathLike | None = None,
        *,
        passphrase: Passphrase | None = None,
        clock: Clock = SYSTEM_CLOCK,
    ) -> None:
        self.device = DeviceContext(site_folder(folder), passphrase, None, clock)

    def close(self) -> None:
        self.device.close()
