"""What a kiosk's gates should hold, and whether each does."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec

from hushgate.device.configuration import Configuration
from hushgate.device.link import KioskSettings
from hushgate.door_control.state import door_orders
from hushgate.matching.encoder_versions import is_in_use
from hushgate.store import Store
from hushgate.sync import gates
from hushgate.sync.gates import PairedGate
from hushgate.sync.model_files import Files, folder_name, pack_encoder, pack_liveness


@dataclass(frozen=True)
class RevocationStatus:
    kind: str
    subject: str
    time: datetime
    confirmed: bool


@dataclass(frozen=True)
class GateStatus:
    """Its times are in the site's time zone."""

    door: str
    id: str
    paired: datetime
    last_contact: datetime | None
    up_to_date: bool
    fault: str | None
    revocations: tuple[RevocationStatus, ...]
    # True until it is heard to follow the kiosk's key after a rotation.
    follows_old_key: bool = False
    # Says which machine to upgrade, if the gate and the kiosk have different formats.
    advice: str | None = None


class KioskState:
    """What the kiosk would now tell a gate, besides people."""

    def __init__(self, folder: Path, store: Store, config: Configuration) -> None:
        config.refresh()
        settings = config.settings
        present = {pinned.modality: pinned for pinned in settings.encoders}.values()
        pinned_encoders = [
            pinned for pinned in settings.encoders if pinned in present or is_in_use(store, pinned)
        ]
        packed = [pack_encoder(pinned, folder, settings) for pinned in pinned_encoders]
        moved = tuple(one.pinned for one in packed)
        self.terms = KioskSettings(
            msgspec.structs.replace(settings.rules, doors=msgspec.UNSET),
            moved,
            settings.stranger_rate,
            settings.signer,
            schedules=settings.rules.doors,
            orders=door_orders(store) or msgspec.UNSET,
        )
        self.folders: dict[str, Callable[[], Files]] = {
            name: read for one in packed for name, read in one.folders.items()
        }
        if settings.liveness:
            liveness = pack_liveness(settings.liveness, folder)
            self.terms = msgspec.structs.replace(self.terms, liveness=liveness.pinned)
            self.folders[liveness.name] = liveness.read
        self.hash = folder_name(msgspec.json.encode(self.terms, order="sorted"))
        self.last_change = store.last_change()

    def is_held_by(self, gate: PairedGate) -> bool:
        issued = gate.issued.get(gate.confirmed)
        has_all = gate.confirmed >= self.last_change and gate.models.issuperset(self.folders)
        return bool(issued and issued.terms == self.hash and has_all)


def statuses(folder: Path, store: Store, config: Configuration) -> list[GateStatus]:
    with store.transaction():
        paired = gates.paired_gates(store)
        if not paired:
            return []
        current, filed = KioskState(folder, store, config), store.revocations.filed_after
        every = [one for _, one in filed(0)]
        pending = {gate.door: {one for _, one in filed(gate.confirmed)} for gate in paired}
    zone = config.settings.rules.zone

    def status(gate: PairedGate) -> GateStatus:
        mismatch = gate.mismatch
        return GateStatus(
            gate.door,
            gate.keys.id,
            gate.paired.astimezone(zone),
            gate.last_contact and gate.last_contact.astimezone(zone),
            current.is_held_by(gate) and not mismatch,
            mismatch.reason if mismatch else gate.fault,
            tuple(
                RevocationStatus(
                    one.kind, one.subject, one.time.astimezone(zone), one not in pending[gate.door]
                )
                for one in every
            ),
            bool(gate.handovers),
            str(mismatch) if mismatch else None,
        )

    return list(map(status, paired))
