"""Time from an operator's unlock to a gate's mock relay. Gate and mosquitto are other processes."""

import logging
import multiprocessing
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
from gpiozero import Device
from gpiozero.pins.mock import MockFactory, MockPin
from paho.mqtt import publish
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks import common
from hushgate import Site
from hushgate.capture.frames import Sensor
from hushgate.config.site import editing_settings

HOST = "127.0.0.1"
PULSE_SECONDS = 0.05
WAIT_SECONDS = 60
BARE_TOPIC = "bare"
PROCESSES = multiprocessing.get_context("spawn")


class IdleReader:
    label, sensor = "reader", Sensor.FINGER_READER

    def next_frame(self, timeout: float) -> None:
        time.sleep(timeout)

    def close(self) -> None:
        pass


@contextmanager
def running_broker(folder: Path) -> Iterator[int]:
    """Run mosquitto on loopback, and yield its port."""
    if not (program := shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin")):
        raise click.ClickException("This benchmark needs mosquitto installed.")
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    (settings := folder / "mosquitto.conf").write_text(
        f"listener {port} {HOST}\nallow_anonymous true\n"
    )
    with subprocess.Popen([program, "-c", settings], stderr=subprocess.DEVNULL) as process:
        try:
            yield port
        finally:
            process.kill()


def serve(folder: Path, port: int, times: Any, stop: Any) -> None:
    """Run a gate, and put on `times` when its relay goes on or a bare message arrives."""

    class RelayPin(MockPin):  # type: ignore[misc]
        def _set_state(self, value: bool) -> None:
            if value and not self.state:
                times.put(time.monotonic())
            super()._set_state(value)

    Device.pin_factory = MockFactory(pin_class=RelayPin)
    bare = Client(CallbackAPIVersion.VERSION2)
    bare.on_message = lambda *_: times.put(time.monotonic())
    bare.connect(HOST, port)
    bare.subscribe(BARE_TOPIC)
    bare.loop_start()
    with Site(folder) as site:
        site.gate([IdleReader()], stop=stop)


@contextmanager
def running_gate(folder: Path, port: int) -> Iterator[Any]:
    times, stop = PROCESSES.Queue(), PROCESSES.Event()
    process = PROCESSES.Process(target=serve, args=(folder, port, times, stop))
    process.start()
    try:
        with Site(folder) as site:
            while not site.doors()[0].running and process.is_alive():
                time.sleep(0.1)
        yield times
    finally:
        stop.set()
        process.join()


def row(label: str, job: Callable[[], object], rounds: int, times: Any = None) -> list[object]:
    """Time it until the gate's process notes an arrival, or with no `times` until it returns."""
    taken = []
    for _ in range(rounds):
        time.sleep(2 * PULSE_SECONDS)
        start = time.monotonic()
        job()
        taken.append((times.get(timeout=WAIT_SECONDS) if times else time.monotonic()) - start)
    figures = 1000 * np.percentile(taken, [50, 95, 100])
    return [label, rounds, *(f"{one:,.1f} ms" for one in figures)]


@click.command()
@click.option("--rounds", default=100, help="Unlocks to time in each way.")
def main(rounds: int) -> None:
    common.print_machine()
    logging.getLogger("paho").setLevel(logging.CRITICAL)  # It logs each clean goodbye as an error.
    with tempfile.TemporaryDirectory() as scratch, running_broker(Path(scratch)) as port:
        folder, stick = Path(scratch) / "gate", Path(scratch)
        mqtt = {"host": HOST, "port": port}
        with Site.init(stick / "kiosk", modality="finger", walk_up=True) as kiosk:
            kiosk.invite("front", stick)
            kiosk.pair(stick, Site.join(folder, stick).code)
            with editing_settings(kiosk.folder) as document:
                document["door"] = {"mqtt": mqtt}
            with editing_settings(folder) as document:
                relay = {"pin": 17, "pulse_seconds": PULSE_SECONDS}
                document["door"] = {"mqtt": mqtt, "relay": relay}
            with Site(folder) as gate:
                gate.confirm_pairing(kiosk.confirmation_code("front"))
                gate.sync(stick)
                command = common.hushgate_command("--site", kiosk.folder, "door", "unlock", "front")
                run = partial(subprocess.run, command, check=True, capture_output=True)
                bare = partial(publish.single, BARE_TOPIC, hostname=HOST, port=port)
                remote, local = (partial(site.unlock_door, "front") for site in (kiosk, gate))
                with running_gate(folder, port) as times:
                    rows = [
                        row("`unlock_door` to a paired gate's relay", remote, rounds, times),
                        row("Baseline: connect, and one bare MQTT message", bare, rounds, times),
                        row("`unlock_door` to this machine's relay", local, rounds, times),
                        row("`hushgate door unlock`, from its start", run, rounds // 10 + 1, times),
                        row("`doors()` at the kiosk", kiosk.doors, rounds // 10 + 1),
                    ]
    common.print_table(["Door control", "Runs", "Median", "95th percentile", "Slowest"], rows)


if __name__ == "__main__":
    main()
