"""Questions to a full event log: 200,000 events of 1,000 people at three doors, over 100 days.

Commands are timed as whole processes, with compiled modules as an installed package has them.
"""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

from benchmarks.common import (
    hushgate_command,
    median_milliseconds,
    peak_megabytes,
    print_machine,
    print_table,
)
from hushgate import Site
from hushgate.events import MAX_EVENTS, Event
from hushgate.records.people import Consent

PEOPLE, DAYS, RUNS = 1000, 100, 3
DOORS = ("front", "back", "store")
START = datetime(2024, 1, 1, tzinfo=UTC)
DAY, PERSON = "2024-02-15", "Person 7"
COMMANDS = (
    ("log", "--csv"),
    ("log", "--since", DAY, "--until", DAY),
    ("log", "--person", PERSON),
    ("log", "--on", DAY, "--door", "back"),
    ("attendance", "--on", DAY),
)


def fill(site: Site) -> None:
    with site.store.transaction(write=True):
        ids = [site.store.add_person(f"Person {one}", Consent(START)).id for one in range(PEOPLE)]
    step = timedelta(days=DAYS) / MAX_EVENTS
    site.events.append_all(
        [
            Event("", 0, START + at * step, kind, "face", DOORS[at % 3], ids[at % PEOPLE])
            for at in range(MAX_EVENTS)
            for kind in ["granted" if at % 19 else "denied"]
        ]
    )


def seconds(folder: Path, command: tuple[str, ...]) -> float:
    start = time.perf_counter()
    subprocess.run(
        hushgate_command("--site", folder, *command), stdout=subprocess.DEVNULL, check=True
    )
    return time.perf_counter() - start


def time_commands(folder: Path) -> None:
    rows = []
    for command in COMMANDS:
        peak = peak_megabytes("--site", folder, *command)  # This run also compiles the modules.
        taken = median(seconds(folder, command) for _ in range(RUNS))
        rows.append((" ".join(command), f"{taken:.2f} s", f"{peak:.0f} MB"))
    print_table(("Command", "Time", "Peak memory"), rows)


def time_pages(site: Site) -> None:
    middle, marker = site.history_page(until=DAY).cursor, site.new_events().marker
    site.events.append("alarm", "forced", door="back")
    jobs: dict[str, Callable[[int], object]] = {
        "The newest page": lambda _: site.history_page(),
        "A page from the middle": lambda _: site.history_page(cursor=middle),
        "One person's": lambda _: site.history_page(person=PERSON),
        "One door's": lambda _: site.history_page(door="back"),
        "A kind that has one event": lambda _: site.history_page(kind="alarm"),
        "new_events": lambda _: site.new_events(marker),
    }
    taken = median_milliseconds(list(jobs.values()), range(9))
    print_table(("Call", "Time"), zip(jobs, (f"{one:.0f} ms" for one in taken), strict=True))


def main() -> None:
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = f"{scratch}/compiled"
        with Site.init(Path(scratch, "site"), modality="finger", walk_up=True) as site:
            fill(site)
            time_commands(site.folder)
            time_pages(site)
    print(f"Load average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
