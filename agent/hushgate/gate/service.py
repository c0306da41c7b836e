"""Runs the handlers, watches the site's health, and locks on the way out."""

import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing

import cv2
from threadpoolctl import threadpool_limits

from hushgate.capture.frames import Sensor
from hushgate.capture.keypad import PREFIX, Keypad
from hushgate.capture.live import LiveSource, is_live, open_live
from hushgate.capture.live.feed import Feed
from hushgate.capture.video import Clip
from hushgate.device.context import DeviceContext
from hushgate.encode.modalities import usual_modality
from hushgate.errors import UsageError
from hushgate.gate.commands import taking_commands
from hushgate.gate.controller import AccessController
from hushgate.gate.display import Display
from hushgate.gate.face_handler import FaceHandler
from hushgate.gate.handlers import BadgeHandler, Handler, KeypadHandler, TouchHandler
from hushgate.gate.health import SITE
from hushgate.gate.reporter import Listener, Reporter
from hushgate.gate.scene import Stills
from hushgate.gate.tamper import TamperGuard
from hushgate.gate.watchdog import Watchdog
from hushgate.support.clock import Clock
from hushgate.support.files import held_alone
from hushgate.support.paths import GATE_LOCK_FILE

# In seconds.
TICK = 0.1
HEALTH_CHECK = 1.0
RETRY = 0.1
# A handler has recovered once it has run this long without a fault.
STEADY = 1.0


def run_gate(
    device: DeviceContext,
    sources: Sequence[str | LiveSource | Keypad],
    listener: Listener,
    stop: threading.Event,
    *,
    display: Display | None = None,
    relay_line: object = None,
) -> None:
    """Serve until `stop` is set or every source, such as a recorded clip, has ended.

    Raises SiteError if the tamper input trips. `relay_line` is a simulated lock.
    """
    device.config.require_no_mistake()
    if not (sources := sources or device.config.settings.gate.sources):
        hint = "Name one, such as camera:0, here or under gate.sources in site.toml."
        raise UsageError("no_source", "The gate has no source.", hint)
    with ExitStack() as cleanup:
        lock_file = device.folder / GATE_LOCK_FILE
        cleanup.enter_context(held_alone(lock_file, "A gate is running on this site."))
        tamper = cleanup.enter_context(TamperGuard(device.folder, device.config, device.events))
        device.config.require_first_update()
        # On a busy machine, threads that wait for each other cost seconds and gain nothing.
        cleanup.enter_context(threadpool_limits(1))
        cleanup.callback(cv2.setNumThreads, cv2.getNumThreads())
        cv2.setNumThreads(1)
        if not tamper.must_stop:
            for matcher in device.config.matchers_in_use():
                matcher.check()
        reporter = cleanup.enter_context(closing(Reporter(device, listener, display)))
        controller = AccessController(device, reporter, relay_line)
        cleanup.enter_context(controller.door)
        cleanup.enter_context(tamper.guarding(controller))
        if tamper.must_stop:
            return
        watchdog = Watchdog(lambda: device.store.last_wait)
        runners = [
            _Runner(controller, watchdog, _open(source, device.clock, display, cleanup))
            for source in sources
        ]
        cleanup.enter_context(taking_commands(controller))
        try:
            _serve(controller, runners, watchdog, stop)
        finally:
            controller.stop()
            reporter.display.stopped()
            watchdog.close()
            for runner in runners:
                if runner.is_alive():
                    runner.join(HEALTH_CHECK)
            controller.pending.hold(None)
            controller.modes.review()
            controller.record("gate", "stopped")


def _open(
    source: str | LiveSource | Keypad, clock: Clock, display: Display | None, cleanup: ExitStack
) -> LiveSource | Keypad:
    if isinstance(source, str) and source.startswith(PREFIX):
        source = Keypad(source, clock=clock)
    elif isinstance(source, str):
        source = open_live(source, clock=clock) if is_live(source) else Clip(source, clock=clock)
    cleanup.callback(source.close)
    if display and isinstance(source, Feed | Clip):
        display.watch(source)
    return source


def _handler(controller: AccessController, source: LiveSource | Keypad) -> Handler:
    if isinstance(source, Keypad):
        return KeypadHandler(controller, source)
    for matcher in controller.device.config.matchers_in_use():
        matcher.warm_up()
    sensor, pinned = source.sensor, controller.device.config.matchers()
    usual = usual_modality(sensor)
    modality = "image" if usual not in pinned and "image" in pinned else usual
    if sensor is not Sensor.CAMERA:
        return TouchHandler(controller, source, modality)
    if modality != usual:
        return TouchHandler(controller, Stills(source, controller.clock), modality)
    if modality in pinned:
        return FaceHandler(controller, source)
    controller.record(
        "gate", "badges_only", words="With no face model, a camera reads only badges."
    )
    return BadgeHandler(controller, source)


def _serve(
    controller: AccessController,
    runners: list["_Runner"],
    watchdog: Watchdog,
    stop: threading.Event,
) -> None:
    controller.health.check()
    controller.review()
    config = controller.device.config
    is_first_hit = any(one.scheme.first_hit for one in controller.health.matchers.values())
    if is_first_hit and config.settings.gate.hands_free_hours:
        words = "Nobody passes hands-free under the paper preset, which has no threshold to raise."
        controller.record("gate", "no_hands_free", words=words)
    _note_inputs(controller, runners)
    for runner in runners:
        # Before anything can wait for the store, so that a card which waits is known to be late.
        if isinstance(runner.handler, KeypadHandler):
            runner.handler.source.listen()
    controller.record("gate", "started")
    controller.modes.review()
    for runner in runners:
        runner.start()
    watchdog.start()
    checked = controller.clock.monotonic()
    # Polled, since a signal handler that sets an event can deadlock with a wait on it.
    while not (stop.is_set() or controller.stopping.is_set()) and (
        running := [one for one in runners if one.is_alive()]
    ):
        time.sleep(TICK)
        watchdog.step()
        controller.modes.tick()
        _note_inputs(controller, running)
        _update_display(controller)
        if controller.clock.monotonic() - checked >= HEALTH_CHECK:
            checked = controller.clock.monotonic()
            controller.health.check()
            controller.modes.review()
            controller.review()


def _note_inputs(controller: AccessController, runners: list["_Runner"]) -> None:
    working = (one for one in runners if one.label not in controller.reporter.faults)
    controller.inputs = tuple(sorted({one.handler.takes for one in working}))


def _update_display(controller: AccessController) -> None:
    is_out = SITE in controller.reporter.faults or not controller.inputs
    controller.reporter.display.running(
        "out_of_service" if is_out else controller.modes.mode,
        controller.inputs,
        has_only_badges=controller.has_only_badges,
    )


class _Runner(threading.Thread):
    """Steps one source's handler, and replaces the handler when the models change."""

    def __init__(
        self, controller: AccessController, watchdog: Watchdog, source: LiveSource | Keypad
    ) -> None:
        super().__init__(daemon=True)
        self._controller, self._source = controller, source
        self._matchers = controller.health.matchers
        self.handler = _handler(controller, source)
        self.label, self._watchdog = source.label, watchdog

    def run(self) -> None:
        controller, failed = self._controller, float("-inf")
        while not controller.stopping.is_set():
            self._watchdog.step()
            try:
                if (matchers := controller.health.matchers) is not self._matchers:
                    self.handler, self._matchers = _handler(controller, self._source), matchers
                self.handler.step()
                if controller.clock.monotonic() - failed > STEADY:
                    controller.reporter.recovered(self.label)
            except EOFError:
                break
            except Exception as error:  # Whatever it is, the door locks and the handler goes on.
                controller.reporter.fault(self.label, error)
                failed = controller.clock.monotonic()
                time.sleep(RETRY)
        self.handler.finish()
