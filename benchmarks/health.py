"""Time from a gate's failure to `GET health`. Each service is a process, and so is mosquitto."""

import logging
import os
import random
import re
import select
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import median

import click
import httpx

from benchmarks import common
from benchmarks.door_control import HOST, PROCESSES, IdleReader, running_broker
from hushgate import Site
from hushgate.config.site import editing_settings
from hushgate.diagnostics.watch import BETWEEN_ROUNDS
from hushgate.support.paths import throw_away_folder

GIVE_UP_SECONDS = 120
FAILURES = {
    "kill": "SIGKILL of the gate; its sync service lives",
    "kill-both": "SIGKILL of both",
    "freeze": "SIGSTOP of the gate; its sync service lives",
    "cut": "The network drops everything, and closes no socket",
    "none": "Control: nothing fails",
}


class Cable:
    """Carries the gate's connections to the broker until it is cut."""

    def __init__(self, broker_port: int) -> None:
        self._server, self._broker_port = socket.create_server((HOST, 0)), broker_port
        self.port, self.is_cut = self._server.getsockname()[1], False
        self._other_ends: dict[socket.socket, socket.socket] = {}
        self._thread = threading.Thread(target=self._carry, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self.is_cut = True
        self._thread.join()
        for link in (self._server, *self._other_ends):
            link.close()

    def _carry(self) -> None:
        ends = self._other_ends
        while not self.is_cut:
            for link in select.select([self._server, *ends], [], [], 0.05)[0]:
                if link is self._server:
                    near, far = (
                        link.accept()[0],
                        socket.create_connection((HOST, self._broker_port)),
                    )
                    ends |= {near: far, far: near}
                elif link in ends:
                    with suppress(OSError):
                        if content := link.recv(2**16):
                            ends[link].sendall(content)
                            continue
                    for closed in (ends.pop(ends[link]), ends.pop(link)):
                        closed.close()


def serve(folder: Path) -> None:
    with Site(folder) as site:
        site.gate([IdleReader()])


@contextmanager
def service(folder: Path, *words: str) -> Iterator[subprocess.Popen[str]]:
    command = common.hushgate_command("--site", folder, *words)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def seconds_until(condition: Callable[[], object], limit: float) -> float | None:
    start = time.monotonic()
    while not condition():
        if time.monotonic() - start > limit:
            return None
        time.sleep(0.25)
    return time.monotonic() - start


def trial(failure: str, delay: float) -> tuple[float | None, bool, int]:
    """Return the seconds until it showed, whether the door still shows as running, and alarms."""
    with ExitStack() as cleanup:
        stick = cleanup.enter_context(throw_away_folder())
        port, folder = cleanup.enter_context(running_broker(stick)), stick / "gate"
        cleanup.callback((cable := Cable(port)).close)
        kiosk = cleanup.enter_context(Site.init(stick / "kiosk", modality="finger"))
        kiosk.invite("front", stick)
        kiosk.pair(stick, Site.join(folder, stick).code)
        for place, its_port in ((kiosk.folder, port), (folder, cable.port)):
            with editing_settings(place) as document:
                document["door"] = {"mqtt": {"host": HOST, "port": its_port}}
        with Site(folder) as paired:
            paired.confirm_pairing(kiosk.confirmation_code("front"))
            paired.sync(stick)
            (gate := PROCESSES.Process(target=serve, args=(folder,))).start()
            cleanup.callback(gate.kill)
            seconds_until(lambda: paired.doors()[0].running, GIVE_UP_SECONDS)
        cleanup.enter_context(service(kiosk.folder, "sync", "--follow"))
        sync = cleanup.enter_context(service(folder, "sync", "--follow"))
        console = cleanup.enter_context(service(kiosk.folder, "console", "--port", "0"))
        assert console.stdout and gate.pid
        url = re.findall(r"http://\S+", console.stdout.readline())[0]
        headers = {"Authorization": f"Bearer {kiosk.operators.add_token('probe', 'viewer')}"}
        api = httpx.Client(base_url=f"{url}/api/v1/", headers=headers, trust_env=False, timeout=30)
        cleanup.enter_context(api)

        def is_running() -> bool:
            return bool(api.get("doors").json()[0]["running"])

        def is_down() -> bool:
            return any(one["reason"] == "gate_down" for one in api.get("health").json()["problems"])

        if seconds_until(lambda: is_running() and not is_down(), GIVE_UP_SECONDS) is None:
            raise click.ClickException("The gate never showed as running.")
        time.sleep(delay)
        if failure.startswith("kill"):
            gate.kill()
        if failure == "kill-both":
            sync.kill()
        if failure == "freeze":
            os.kill(gate.pid, signal.SIGSTOP)
        cable.is_cut = failure == "cut"
        seconds = seconds_until(is_down, GIVE_UP_SECONDS)
        shows_running = is_running()
        time.sleep(3 * BETWEEN_ROUNDS)  # Time for the alarm, and for a second one if there is any.
        events = [(one.kind, one.reason) for one in kiosk.events.read()]
        return seconds, shows_running, events.count(("alarm", "gate_down"))


@click.command()
@click.option("--rounds", default=3, help="Trials of each failure.")
@click.option("--failure", "chosen", multiple=True, type=click.Choice(list(FAILURES)))
def main(rounds: int, chosen: tuple[str, ...]) -> None:
    common.print_machine()
    logging.getLogger("paho").setLevel(logging.CRITICAL)
    rows, moments = [], random.Random(0)
    for failure in chosen or FAILURES:
        delays = [moments.uniform(0, BETWEEN_ROUNDS) for _ in range(rounds)]
        times, running, alarms = zip(*(trial(failure, delay) for delay in delays), strict=True)
        shown = [one for one in times if one is not None]
        figures = [f"{pick(shown):.0f} s" if shown else "" for pick in (median, max)]
        counts = ", ".join(map(str, alarms))
        rows.append(
            [FAILURES[failure], f"{len(shown)} of {rounds}", *figures, sum(running), counts]
        )
    columns = ["Failure", "Shown", "Median", "Slowest", "Still shown as running", "Alarms logged"]
    common.print_table(columns, rows)


if __name__ == "__main__":
    main()
