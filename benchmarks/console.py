"""A real `hushgate console` on 10,000 people and 200,000 events, alone and beside a gate.

The people and events are synthetic. Eight of NUAA's subjects also have a face, under the default
models. The gate has a simulated camera and a mock relay.
"""

import itertools
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from multiprocessing import get_context
from pathlib import Path

import httpx
import numpy as np
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from benchmarks import common, gate
from hushgate import Site
from hushgate.config.site import editing_settings
from hushgate.events import MAX_EVENTS, Event
from hushgate.records.people import Consent
from hushgate.store.store import new_person

PEOPLE, DAYS, CLIENTS, ROUNDS, PHOTOS = 10_000, 100, 20, 40, 40
GIVEN_NAMES = ("Ana", "Bo", "Chidi", "Dara", "Émile", "Farah", "Gus", "Hana")


def fill(site: Site, visits: list[Path]) -> None:
    now = datetime.now(UTC)
    names = (f"{GIVEN_NAMES[one % len(GIVEN_NAMES)]} Member{one}" for one in range(PEOPLE))
    site.store.save_people(people := [new_person(name, Consent(now)) for name in names])
    step = timedelta(days=DAYS) / MAX_EVENTS
    site.events.append_all(
        [
            Event("", 0, now - ago * step, "granted", "card", "door", people[ago % PEOPLE].id)
            for ago in range(MAX_EVENTS, 0, -1)
        ]
    )
    gate.enrol(site, {one.parent.name: one for one in visits})
    with editing_settings(site.folder) as document:
        document["door"] = {"relay": {"pin": 17, "pulse_seconds": 0.05}}


@contextmanager
def running_console(site: Site) -> Iterator[httpx.Client]:
    headers = {"Authorization": f"Bearer {site.operators.add_token('benchmark', 'admin')}"}
    command = common.hushgate_command("--site", site.folder, "console", "--port", 0)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            base = f"{process.stdout.readline().split()[-1]}/api/v1/"
            with httpx.Client(
                base_url=base, headers=headers, timeout=60, trust_env=False
            ) as client:
                yield client
        finally:
            process.terminate()


def questions(site: Site) -> dict[str, Callable[[int], str]]:
    """Return what the pages ask for. Each round's path is different, where it can be."""
    ids = sorted(site.store.person_ids())
    today = datetime.now(site.timezone).date()
    return {
        "Doors": lambda _: "doors",
        "A page of people": lambda turn: f"people?limit=50&offset={200 * (turn % 50)}",
        "A search, as it is typed": lambda turn: (
            f"people?limit=50&q={f'emile member{turn}'[: 1 + turn % 14]}"
        ),
        "One person": lambda turn: f"people/{ids[turn % PEOPLE]}",
        "Why they are refused": lambda turn: f"people/{ids[turn % PEOPLE]}/why",
        "The newest events": lambda _: "events",
        "One person's events": lambda turn: f"events?person={ids[turn % PEOPLE]}",
        "A day's events": lambda turn: f"events?on={today - timedelta(1 + turn % 90)}",
        "A day's attendance": lambda turn: f"attendance?on={today - timedelta(1 + turn % 90)}",
        "Rules": lambda _: "rules",
    }


def milliseconds(client: httpx.Client, path: str) -> float:
    start = time.perf_counter()
    client.get(path).raise_for_status()
    return 1000 * (time.perf_counter() - start)


def spread(taken: Sequence[float]) -> list[str]:
    return [f"{one:,.0f} ms" for one in np.percentile(taken, [50, 95, 100])]


def time_pages(site: Site, client: httpx.Client) -> None:
    rows = [
        [label, *spread([milliseconds(client, path(turn)) for turn in range(ROUNDS)])]
        for label, path in questions(site).items()
    ]
    after_changes = []
    for turn in range(ROUNDS):
        site.set_person(f"Visitor {turn}", add=True)
        after_changes.append(milliseconds(client, "people?limit=50&q=visitor"))
    rows.append(["A search just after a change", *spread(after_changes)])
    common.print_table(["Request", "Median", "95th percentile", "Slowest"], rows)


def time_verify(site: Site, client: httpx.Client, visits: list[Path]) -> None:
    photos = [one.read_bytes() for visit in visits for one in sorted(visit.iterdir())[:2]]
    direct, posted = common.median_milliseconds(
        [site.verify, lambda photo: client.post("verify", content=photo).raise_for_status()],
        photos[:PHOTOS],
    )
    row = [f"{direct:.0f} ms", f"{posted:.0f} ms", f"{posted / direct:.2f}x"]
    common.print_table(["`Site.verify`", "`POST verify`", "Ratio"], [row])


def gate_milliseconds(folder: Path, visits: list[Path]) -> list[float]:
    """Return the time from each admitted visit's first frame to the relay."""
    Device.pin_factory = MockFactory(pin_class=gate.RelayPin)
    with Site(folder, clock=gate.SkippingClock()) as site:
        played = gate.play(site, list(map(gate.recorded, visits)))
    return [1000 * taken for events, taken in played if gate.admitted([(events, taken)])]


def time_gate(site: Site, client: httpx.Client, visits: list[Path]) -> None:
    paths, stop, rows = list(questions(site).values()), threading.Event(), []

    def ask_without_pause(first: int) -> list[float]:
        turns = itertools.takewhile(lambda _: not stop.is_set(), itertools.count(first))
        return [milliseconds(client, paths[turn % len(paths)](turn)) for turn in turns]

    for count in (0, CLIENTS):
        stop.clear()
        with (
            ThreadPoolExecutor(CLIENTS) as clients,
            ProcessPoolExecutor(1, get_context("spawn")) as process,
        ):
            asking = [clients.submit(ask_without_pause, one) for one in range(count)]
            try:
                taken = process.submit(gate_milliseconds, site.folder, visits).result()
            finally:
                stop.set()
        requests = sum(len(one.result()) for one in asking)
        rows.append([count, requests, f"{len(taken)} of {len(visits)}", *spread(taken)])
    header = ["Busy clients", "Requests", "Admitted", "Median", "95th percentile", "Slowest"]
    common.print_table(header, rows)


def main() -> None:
    common.print_machine()
    visits = sorted(common.shared("data/faces/nuaa/live").glob("*/*"))
    models, liveness = common.shared("models/sface"), common.shared("models/minivision")
    with (
        tempfile.TemporaryDirectory() as scratch,
        Site.init(
            Path(scratch, "site"), modality="face", walk_up=True, models=models, liveness=liveness
        ) as site,
    ):
        fill(site, visits)
        with running_console(site) as client:
            time_pages(site, client)
            time_verify(site, client, visits)
            time_gate(site, client, visits)
    print(f"Load average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
