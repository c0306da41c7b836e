"""An update that was left on a stick must not outlive an erasure."""

import io

import pytest

from hushgate import RefusedError, Site
from hushgate.device.link import save_link
from hushgate.sync import gates, messages
from hushgate.sync.items import UpdateItem
from tests.fleet import apply, confirm, enrol, names, round_trip, update_for


def opens(gate, update):
    """Try everything that someone with the gate's disk and key has."""
    gate.device.config.refresh()
    file, nodes = io.BytesIO(update), gate.link.receiving.nodes
    signed, header = messages.claimed_header(file)
    for secret in (
        b"",
        gate.link.receiving.key_for(header.until) or b"",
        *(node.key for node in nodes),
    ):
        try:
            own, kiosk = gate.store.identity, gate.link.kiosk
            return bool(list(messages.read_message(file, own, kiosk, signed, UpdateItem, secret)))
        except RefusedError:
            continue
    return False


def test_a_gates_present_keys_open_no_earlier_update(kiosk, front):
    enrol(kiosk, "Chidi", 3)
    applied, never_applied = update_for(kiosk, front), update_for(kiosk, front)
    assert opens(front, applied)
    apply(front, applied)
    assert [opens(front, applied), opens(front, never_applied)] == [False, True]
    kiosk.revoke("Chidi")
    apply(front, update_for(kiosk, front))  # With no receipt in between.
    assert not opens(front, never_applied)


def test_the_first_update_is_covered_and_deleted_once_applied(kiosk, stick):
    kiosk.invite("front", stick)
    kiosk.pair(stick, Site.join("gate", stick).code)
    (path,) = stick.glob("*.update")
    first = path.read_bytes()
    with Site("gate") as gate:
        gate.confirm_pairing(kiosk.confirmation_code("front"))
        assert all(gate.sync(stick)) and not path.exists() and not opens(gate, first)


def test_a_gate_that_was_paired_without_such_keys_gets_them(kiosk, front):
    (paired,) = gates.paired_gates(kiosk.store)
    paired.receiving = front.link.receiving = None
    gates.save_gate(kiosk.store, paired)
    save_link(front.store, front.link)
    round_trip(kiosk, front)
    update = update_for(kiosk, front)
    apply(front, update)
    assert not opens(front, update)


@pytest.mark.parametrize("fault", ["other keys", "other root"])
def test_keys_that_the_two_ends_disagree_on_are_replaced(kiosk, front, fault):
    (paired,) = gates.paired_gates(kiosk.store)
    agreed_by = front if fault == "other root" else kiosk
    public = paired.receiving.public if fault == "other root" else bytes([9] + [0] * 31)
    paired.receiving = paired.receiving.at_kiosk(agreed_by.store.identity, public)
    gates.save_gate(kiosk.store, paired)
    kiosk.revoke("Bo")
    with pytest.raises(RefusedError, match="does not have"):
        apply(front, update_for(kiosk, front))
    confirm(kiosk, front)
    round_trip(kiosk, front)
    assert names(front) == ["Ana"]
