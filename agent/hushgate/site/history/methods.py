"""`Site`'s methods that say what happened at the doors, and why."""

from __future__ import annotations

import builtins
from typing import TYPE_CHECKING

from hushgate.site.base import SiteBase
from hushgate.site.history.reader import LogQueries

if TYPE_CHECKING:
    from hushgate.site.history.choices import LogChoices
    from hushgate.site.rules.why import DoorAnswer
    from hushgate.support.dates import Moment


class LogMethods(SiteBase, LogQueries):
    def log_choices(self) -> LogChoices:
        from hushgate.site.history.choices import log_choices

        return log_choices(self.device)

    def why(
        self, name: str, *, door: str | None = None, at: Moment = None
    ) -> builtins.list[DoorAnswer]:
        """Say for one door, or for each, whether they would get in now or `at` another time."""
        from hushgate.site.rules.why import why

        return why(self.device, name, door, at)
