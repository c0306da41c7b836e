"""Syncs over MQTT. The kiosk nudges, a gate asks with a receipt, and the kiosk answers."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from typing import IO

from hushgate.device.context import DeviceContext
from hushgate.errors import RefusedError, SiteError, UsageError
from hushgate.events import exchange
from hushgate.records.names import name_key
from hushgate.support.clock import Clock
from hushgate.support.files import writing
from hushgate.sync import gate_end, kiosk_end
from hushgate.sync.gates import gate_with_id, paired_gates
from hushgate.sync.handover import encode_handovers, follow_handover
from hushgate.sync.kiosk_end import KioskState
from hushgate.sync.messages import Transfer, claimed_header
from hushgate.sync.mqtt_transport import Mailbox, MqttTransport

log = logging.getLogger(__name__)

Listener = Callable[[Transfer], None]

# In seconds.
POLL = 0.2
LOOK = 1.0
NUDGE_AGAIN = 30.0
# A gate asks this often without a nudge, which renews its last contact and its time offline.
HEARTBEAT = 300.0
BETWEEN_EVENTS = 5.0
# An answer that took longer, as when the broker held it, does not tell the exact time.
MAX_ROUND_TRIP = 60.0
# A single round gives up on a peer that is silent for this long, or for the second if it may be
# writing or applying a large update.
SILENCE = 10.0
WORKING_SILENCE = 600.0
# How often in a row a gate asks for a better update, before it leaves that to the next heartbeat.
MAX_RETRIES = 3


def over_broker(
    device: DeviceContext, doors: Sequence[str], listener: Listener, stop: threading.Event | None
) -> None:
    """Sync one round, or with `stop` until that is set."""
    if (settings := device.config.settings.door.mqtt) is None:
        hint = "Name a folder, such as a USB stick, or set [door.mqtt] in site.toml."
        raise UsageError("no_broker", "There is nothing to sync through.", hint)
    own = device.store.identity
    with (
        writing(device.folder),
        closing(MqttTransport(settings, device.folder, own, device.clock)) as transport,
    ):
        end = (
            _Gate(device, transport, listener)
            if device.config.link
            else _Kiosk(device, transport, listener, doors)
        )
        if stop:
            _follow(end, transport.mailbox, device.clock, stop)
        else:
            _one_round(end, transport.mailbox)


def _one_round(end: "_Gate | _Kiosk", mailbox: Mailbox) -> None:
    while not end.is_done():
        mailbox.check()
        end.step()
        if not end.is_done() and end.has_timed_out():
            hint = "Check that the sync service runs there, with the same broker and topic."
            raise mailbox.trouble or SiteError(
                "no_answer", f"No answer from {end.awaited()}.", hint
            )


def _follow(end: "_Gate | _Kiosk", mailbox: Mailbox, clock: Clock, stop: threading.Event) -> None:
    """Keep trying whatever is wrong with the broker, and say each trouble that lasts, once."""
    worked, said = clock.monotonic(), set[str]()
    while not stop.is_set():
        end.step()
        if not (trouble := mailbox.trouble):
            if said:
                log.warning("The broker answers again.")
            worked, said = clock.monotonic(), set()
        elif clock.monotonic() - worked > SILENCE and str(trouble) not in said:
            said.add(str(trouble))
            log.warning("Nothing syncs. %s", trouble)


def _is_refusal(fault: str | None) -> bool:
    """Return True if the gate refused an update. It reports a broken log in the same field."""
    return fault is not None and not fault.startswith("log_")


class _Kiosk:
    def __init__(
        self,
        device: DeviceContext,
        transport: MqttTransport,
        listener: Listener,
        doors: Sequence[str],
    ) -> None:
        self._device, self._transport, self._listener = device, transport, listener
        self._wanted = set(map(name_key, doors))
        self._doors: dict[str, str] = {}
        self._nudged: dict[str, tuple[object, float]] = {}
        self._looked = float("-inf")
        self._asking: set[str] = set()
        self._behind: set[str] = set()
        self._served: dict[str, int] = {}  # The `until` of the last update that each was sent.
        self._done: set[str] = set()
        self._look()

    def is_done(self) -> bool:
        return self._done >= self._doors.keys()

    def has_timed_out(self) -> bool:
        return all(
            self._transport.silence(peer) > (WORKING_SILENCE if self._is_working(peer) else SILENCE)
            for peer in self._doors.keys() - self._done
        )

    def _is_working(self, peer: str) -> bool:
        return peer in self._served and not self._transport.is_sending(peer)

    def awaited(self) -> str:
        return ", ".join(door for id_, door in self._doors.items() if id_ not in self._done)

    def step(self) -> None:
        if self._device.clock.monotonic() - self._looked >= LOOK:
            self._look()
        if (arrival := self._transport.poll(POLL)) and (file := arrival[1]):
            with file, self._turn_for(arrival[0]):
                self._read(arrival[0], file)
        # A question can overtake the last acknowledgement of the update before it.
        for peer in self._asking & self._transport.peers.keys():
            if not self._transport.is_sending(peer):
                self._asking.remove(peer)
                with self._turn_for(peer):
                    self._serve(peer)

    def _turn_for(self, peer: str) -> AbstractContextManager[None]:
        """A gate that lacks a change goes before an import. One that only has events does not."""
        return self._device.priority.urgent() if peer in self._behind else nullcontext()

    def _look(self) -> None:
        now = self._looked = self._device.clock.monotonic()
        device, transport = self._device, self._transport
        current = KioskState(device.folder, device.store, device.config)
        gates = paired_gates(self._device.store)
        gates = [one for one in gates if not self._wanted or name_key(one.door) in self._wanted]
        transport.peers = {gate.keys.id: gate.keys for gate in gates}
        self._doors = {gate.keys.id: gate.door for gate in gates}
        news = current.hash, current.last_change, transport.connections
        self._behind = set()
        for peer, gate in zip(self._doors, gates, strict=True):
            told, when = self._nudged.get(peer, (None, 0))
            # A gate that refused an update would refuse the same again.
            is_due = told != news or (now - when > NUDGE_AGAIN and not _is_refusal(gate.fault))
            is_behind = not current.is_held_by(gate)
            if is_behind and not _is_refusal(gate.fault):
                self._behind.add(peer)
            is_needed = peer not in self._served or is_behind
            if is_due and is_needed and transport.connections and not transport.is_sending(peer):
                self._nudged[peer] = news, now
                if gate.handovers:
                    transport.send_handover(peer, encode_handovers(gate))
                transport.nudge(peer)

    def _read(self, peer: str, file: IO[bytes]) -> None:
        try:
            transfer, receipt = kiosk_end.read_receipt(self._device, file)
        except RefusedError as error:
            self._listener(Transfer.refusal("receipt", error, self._doors[peer]))
            # A gate that was put back to an earlier state finds out from an update.
            is_asked, is_last = error.reason == "old", True
        else:
            self._listener(transfer)
            gate = gate_with_id(self._device.store, peer)
            # A receipt with only events can cross the update on its way.
            is_asked = receipt.asks
            is_last = not gate or gate.answered >= self._served.get(peer, 0)
            if gate and peer in self._served and _is_refusal(gate.fault) and not is_asked:
                is_last = True
                refusal = gate.mismatch or RefusedError(
                    str(gate.fault), f"The gate reports {gate.fault}."
                )
                self._listener(Transfer.refusal("update", refusal, transfer.door))
        # A receipt can unpair a gate.
        paired, peers = paired_gates(self._device.store), self._transport.peers
        self._transport.peers = {one.keys.id: one.keys for one in paired if one.keys.id in peers}
        if is_asked:
            self._asking.add(peer)
        elif is_last and peer in self._served:
            self._done.add(peer)

    def _serve(self, peer: str) -> None:
        spool = self._transport.spool()
        self._listener(kiosk_end.write_update(self._device, self._doors[peer], spool))
        self._served[peer] = claimed_header(spool)[1].until
        self._transport.send(peer, spool)


class _Gate:
    def __init__(self, device: DeviceContext, transport: MqttTransport, listener: Listener) -> None:
        assert device.config.link
        self._device, self._transport, self._listener = device, transport, listener
        self._kiosk = device.config.link.kiosk.id
        transport.peers = {self._kiosk: device.config.link.kiosk}
        self._connections = 0
        self._asked = self._looked = float("-inf")
        self._reported: object = None
        self._is_nudged = self._is_answered = False
        self._retries = 0
        self._sent: dict[bytes, float] = {}  # When each recent receipt was written, by its nonce.

    def is_done(self) -> bool:
        return self._is_answered and not self._transport.is_sending(self._kiosk)

    def has_timed_out(self) -> bool:
        """Wait longer for a kiosk that has the receipt: it may be writing a large update."""
        is_taken = self._asked > float("-inf") and not self._transport.is_sending(self._kiosk)
        return self._transport.silence(self._kiosk) > (WORKING_SILENCE if is_taken else SILENCE)

    def awaited(self) -> str:
        return "the kiosk"

    def step(self) -> None:
        now, transport = self._device.clock.monotonic(), self._transport
        self._follow_kiosk()
        is_due = self._is_nudged or self._connections != transport.connections
        if transport.connections and (is_due or now - self._asked > HEARTBEAT):
            if now - self._asked >= LOOK and not transport.is_sending(self._kiosk):
                self._connections, self._is_nudged, self._asked = transport.connections, False, now
                self._report(asks=True)
        elif now - self._looked > BETWEEN_EVENTS and not transport.is_sending(self._kiosk):
            self._looked = now
            if transport.connections and self._news() != self._reported:
                self._report()
        if arrival := transport.poll(POLL):
            if file := arrival[1]:
                with file:
                    self._apply(file)
            else:
                self._is_nudged = True

    def _follow_kiosk(self) -> None:
        """Follow the kiosk to its new identity, which may also have come by a folder."""
        content, self._transport.handover = self._transport.handover, None
        if content:
            follow_handover(self._device, content)
        self._device.config.refresh()
        if (link := self._device.config.link) and link.kiosk.id != self._kiosk:
            self._transport.stop_sending(self._kiosk)
            self._kiosk, self._is_nudged = link.kiosk.id, True
            self._transport.peers = {self._kiosk: link.kiosk}

    def _apply(self, file: IO[bytes]) -> None:
        try:
            transfer = gate_end.apply_update(self._device, file, self._just_sent())
        except RefusedError as error:
            transfer = Transfer.refusal("update", error, self._device.config.settings.door.name)
        gate_end.log_refusal(self._device, transfer)
        self._listener(transfer)
        # The receipt tells the kiosk what this gate holds, so the next update may fit.
        can_retry = transfer.reason in ("gap", "old") and self._retries < MAX_RETRIES
        self._retries = self._retries + 1 if can_retry else 0
        self._is_answered = not can_retry
        self._report(fault=transfer.reason, asks=can_retry)

    def _report(self, *, fault: str | None = None, asks: bool = False) -> None:
        self._reported, spool = self._news(), self._transport.spool()
        now = self._device.clock.monotonic()
        self._listener(gate_end.write_receipt(self._device, spool, fault=fault, asks=asks))
        self._sent = self._just_sent() | {claimed_header(spool)[1].nonce: now}
        self._transport.send(self._kiosk, spool)

    def _just_sent(self) -> dict[bytes, float]:
        earliest = self._device.clock.monotonic() - MAX_ROUND_TRIP
        return {nonce: when for nonce, when in self._sent.items() if when >= earliest}

    def _news(self) -> object:
        """Return a value that changes when the gate has something new to tell its kiosk."""
        last_events: dict[str, int] = {}
        with suppress(SiteError):
            last_events = exchange.last_numbers(self._device.events)
        return last_events, self._device.door_report()
