"""Moves a kiosk's gates to its new identity: the old key signs the new public keys."""

from contextlib import suppress

import msgspec
from msgspec import Struct

from hushgate.crypto.identity import UNREADABLE, PrivateKeys, PublicKeys, Signed
from hushgate.device.context import DeviceContext
from hushgate.device.link import read_link, save_link
from hushgate.errors import RefusedError
from hushgate.store import Store
from hushgate.support.files import waiting_for
from hushgate.support.paths import SYNC_LOCK_FILE
from hushgate.sync import gates

LABEL = "hushgate handover"
MAX_BYTES = 2**16


class Handover(Struct, frozen=True):
    successor: PublicKeys
    gate: str  # Its ID.


def require_gates_heard(store: Store) -> None:
    """A new identity cannot check what the old one signed, so a restore must be settled first."""
    if doors := [gate.door for gate in gates.paired_gates(store) if gate.is_unheard]:
        raise RefusedError(
            "gates_unheard",
            f"Since the restore, this kiosk has not heard from: {', '.join(doors)}. Only they "
            "may know who was shut out after the backup, so the key was not changed.",
            "Sync here, at each of them, and here again. Unpair one that is stolen or gone.",
        )


def prepare_handover(store: Store, old: PrivateKeys) -> None:
    """Sign a handover for each gate, in a store that has just got a new site key."""
    with store.transaction(write=True):
        gates.note_theft_of_everything(store)
        for gate in gates.paired_gates(store):
            gate.handovers.append(old.sign(Handover(store.identity.public, gate.keys.id), LABEL))
            # Its receipts can no longer name an update that the old identity signed.
            gate.confirmed, gate.answered, gate.issued = 0, 0, {}
            gates.save_gate(store, gate)


def encode_handovers(gate: gates.PairedGate) -> bytes:
    return msgspec.json.encode(gate.handovers)


def follow_handover(device: DeviceContext, content: bytes) -> bool:
    """At a gate: follow the chain from its own kiosk. Return True if that has a new identity."""
    chain: list[Signed] = []
    with suppress(*UNREADABLE):
        chain = msgspec.json.decode(content[:MAX_BYTES], type=list[Signed])
    store = device.store
    with (
        waiting_for(device.folder / SYNC_LOCK_FILE),
        device.changes.changing(must_log=False) as note,
    ):
        if (link := read_link(store)) is None:
            return False
        before = link.kiosk
        for signed in chain:
            handover = link.kiosk.open(signed, LABEL, Handover)
            if handover and handover.gate == store.identity.id:
                link.kiosk = handover.successor
        if link.kiosk != before:
            link.seen, link.wants_everything = None, True
            save_link(store, link)
            note("kiosk_key_rotated", door=link.door)
    device.config.refresh()
    return link.kiosk != before
