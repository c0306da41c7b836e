"""Tells when a kiosk and a gate have different formats, and which of them to upgrade.

A machine reads what an older one wrote, so a gate that is upgraded first goes on getting its
revocations. An older gate is made to refuse updates, since it would ignore limits that are new.
"""

from hushgate.crypto.identity import Signed
from hushgate.errors import RefusedError
from hushgate.support import formats

FORMAT: int = formats.FORMAT
UPGRADE_GATE, UPGRADE_KIOSK = "upgrade_gate", "upgrade_kiosk"


def format_of(signed: Signed) -> int:
    """Return the format of the machine that wrote a header, an invitation or an answer."""
    fields = signed.unchecked(dict) or {}
    if isinstance(writer := fields.get("writer"), int) and 0 < writer < 2**16:
        return writer
    # The first two releases do not say. Only the second has these fields.
    return 2 if fields.keys() & {"receiving", "expires"} else 1


def mismatch_at_kiosk(gate_format: int, door: str) -> RefusedError | None:
    if gate_format == FORMAT:
        return None
    problem = f"The gate of {door} last had format {gate_format}, and this kiosk has {FORMAT}."
    if gate_format < FORMAT:
        problem += " That gate refuses every update, revocations included."
    return _upgrade(FORMAT, gate_format, problem)


def mismatch_at_gate(update: Signed | None) -> RefusedError | None:
    if update is None or (kiosk_format := format_of(update)) == FORMAT:
        return None
    problem = f"The kiosk's last update has format {kiosk_format}, and this gate has {FORMAT}."
    return _upgrade(kiosk_format, FORMAT, problem)


def cannot_pair(kiosk_format: int, gate_format: int) -> RefusedError:
    problem = f"A kiosk of format {kiosk_format} cannot pair with a gate of format {gate_format}."
    return _upgrade(kiosk_format, gate_format, problem)


def _upgrade(kiosk_format: int, gate_format: int, problem: str) -> RefusedError:
    if gate_format < kiosk_format:
        return RefusedError(UPGRADE_GATE, problem, "Upgrade Hushgate at the gate.")
    return RefusedError(UPGRADE_KIOSK, problem, "Upgrade Hushgate at the kiosk.")
