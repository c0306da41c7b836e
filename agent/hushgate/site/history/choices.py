"""What a form that filters the log can offer."""

from dataclasses import dataclass
from datetime import date

from hushgate.device.context import DeviceContext
from hushgate.site.doors import known_doors


@dataclass(frozen=True)
class LogChoices:
    """`doors` includes those that only the log remembers. `today` is the site's."""

    doors: list[str]
    today: date


def log_choices(device: DeviceContext) -> LogChoices:
    today = device.clock.now().astimezone(device.config.rules().zone).date()
    return LogChoices(known_doors(device), today)
