import io
import random
import shutil

import msgspec
import pytest

from hushgate import RefusedError, SiteError
from hushgate.crypto.identity import PrivateKeys
from hushgate.events import database, exchange
from hushgate.support.clock import SYSTEM_CLOCK
from hushgate.sync import changes, kiosk_end, messages
from hushgate.sync.items import Opening, PersonItem, Receipt, Revoked, UpdateItem
from tests.fleet import (
    apply,
    confirm,
    enrol,
    names,
    pair,
    put_back,
    receipt_of,
    recognised,
    round_trip,
    set_tables,
    update_for,
)
from tests.support import NOW, site_bytes


def refusal(gate, update):
    before = gate.list(), gate.store.hashing_keys(), gate.rules
    with pytest.raises(RefusedError) as caught:
        apply(gate, update)
    assert (gate.list(), gate.store.hashing_keys(), gate.rules) == before
    return caught.value.reason


def rewritten(kiosk, gate, change, signer=None):
    """The kiosk's next update with other items, under its own header."""
    file, forged = io.BytesIO(update_for(kiosk, gate)), io.BytesIO()
    header, own = messages.claimed_header(file)[0], gate.store.identity
    secret = gate.link.receiving.key_for(messages.claimed_header(file)[1].until)
    items = messages.read_message(file, own, gate.link.kiosk, header, UpdateItem, secret)
    writer, other = (signer, gate.link.kiosk) if signer else (kiosk.store.identity, own.public)
    messages.write_message(forged, writer, other, header, list(map(change, items)), secret)
    return forged.getvalue()


def test_enrolments_changes_revocations_and_rules_arrive(kiosk, front):
    enrol(kiosk, "Chidi", 3)
    enrol(kiosk, "Ana", 4, replace=True)
    kiosk.rename("Ana", "Anna")
    kiosk.revoke("Bo")
    set_tables(kiosk, rules={"groups": {"everyone": {"hours": []}}})
    round_trip(kiosk, front)
    assert front.list() == kiosk.list()
    assert [recognised(front, number) for number in (1, 2, 3, 4)] == [[], [], ["Chidi"], ["Anna"]]
    assert front.device.door_rules.denial(front.person("Anna")) == "out_of_hours"
    assert front.store.check() == [] and b'"Bo"' not in site_bytes(front.folder)


@pytest.mark.slow
def test_an_update_holds_only_what_changed(kiosk, front):
    def sizes():
        round_trip(kiosk, front)
        kiosk.set_person("Ana", card="7")
        renamed = len(update_for(kiosk, front))
        enrol(kiosk, "Ana", 1, replace=True)
        return renamed, len(update_for(kiosk, front))

    small = sizes()
    for number in range(3, 3 + 2 * changes.BATCH):
        enrol(kiosk, f"p{number}", number)
    assert sizes() == pytest.approx(small, abs=16)
    assert small[0] < 2000 < small[1] and front.store.check() == []


def test_people_come_and_go_with_their_groups_and_the_rules(kiosk, front):
    set_tables(kiosk, rules={"groups": {"a": {}, "b": {"doors": ["back"]}}})
    kiosk.set_person("Ana", groups=["a"])
    kiosk.set_person("Bo", groups=["b"])
    round_trip(kiosk, front)
    assert names(front) == ["Ana"]
    set_tables(kiosk, rules={"groups": {"a": {"doors": ["back"]}, "b": {"doors": ["Front"]}}})
    assert not kiosk.gates()[0].up_to_date
    round_trip(kiosk, front)
    assert (names(front), recognised(front, 2)) == (["Bo"], ["Bo"])
    kiosk.set_person("Ana", groups=["b"])
    round_trip(kiosk, front)
    assert recognised(front, 1) == ["Ana"] and kiosk.gates()[0].up_to_date


def test_old_and_repeated_updates_change_nothing(kiosk, front):
    enrol(kiosk, "Chidi", 3)
    old = update_for(kiosk, front)
    kiosk.revoke("Chidi")
    new = update_for(kiosk, front)
    assert [apply(front, new).outcome for _ in range(2)] == ["applied", "repeated"]
    assert refusal(front, old) == "old"
    assert names(front) == ["Ana", "Bo"]


@pytest.mark.slow
def test_every_cut_and_every_changed_byte_is_refused(kiosk, front):
    kiosk.revoke("Bo")
    update = update_for(kiosk, front)
    assert {refusal(front, update[:length]) for length in range(0, len(update), 7)} == {"truncated"}
    flipped = (
        update[:at] + bytes([update[at] ^ 1]) + update[at + 1 :] for at in range(len(update))
    )
    reasons = {refusal(front, one) for one in flipped}
    assert "forged" in reasons <= {"forged", "truncated", "unreadable", "misaddressed"}
    assert refusal(front, update + b"\0") == "forged"
    assert apply(front, update).revocations == 1


def test_no_gate_can_read_or_forge_an_update(kiosk, front, stick):
    back = pair(kiosk, "back", stick)
    enrol(kiosk, "Chidi", 3)
    assert refusal(back, update_for(kiosk, front)) == "misaddressed"
    file = io.BytesIO(update_for(kiosk, front))
    header = messages.claimed_header(file)[0]
    with pytest.raises(RefusedError):
        next(messages.read_message(file, back.store.identity, back.link.kiosk, header, UpdateItem))

    forged = io.BytesIO()
    own = messages.new_header(
        back.store.identity, "update", front.store.identity.public, NOW, 0, 10**6
    )
    messages.write_message(forged, back.store.identity, front.store.identity.public, own, [])
    assert refusal(front, forged.getvalue()) == "misaddressed"
    # Even a copy of this gate's own key, which can encrypt for it, cannot sign.
    assert refusal(front, rewritten(kiosk, front, lambda x: x, PrivateKeys(front.key))) == "forged"
    assert apply(front, rewritten(kiosk, front, lambda x: x)).people == 1


def test_not_even_the_kiosk_revives_a_revoked_person_or_credential(kiosk, front):
    def member(person):
        ids = kiosk.store.credential_ids(person.id)
        return PersonItem(person, {id_: changes.body_of(kiosk.store, person, id_) for id_ in ids})

    old = {name: member(kiosk.person(name)) for name in ("Ana", "Bo")}
    kiosk.revoke("Bo")
    enrol(kiosk, "Ana", 4, replace=True)
    round_trip(kiosk, front)
    for one in old.values():
        kiosk.set_person("Ana", card="7")
        apply(
            front,
            rewritten(kiosk, front, lambda x, one=one: one if isinstance(x, PersonItem) else x),
        )
    assert (names(front), recognised(front, 1), recognised(front, 2)) == (["Ana"], [], [])


@pytest.mark.parametrize("part", ["encoder", "key"])
def test_no_update_changes_an_enrolled_encoder_or_key(kiosk, front, part):
    def change(item):
        if not isinstance(item, Opening):
            return item
        if part == "key":
            return msgspec.structs.replace(item, hashing_keys={1: bytes(32)})
        pins = (msgspec.structs.replace(item.terms.encoders[0], hash="0" * 64),)
        return msgspec.structs.replace(
            item, terms=msgspec.structs.replace(item.terms, encoders=pins)
        )

    kiosk.revoke("Bo")
    assert refusal(front, rewritten(kiosk, front, change)) == "encoder_changed"


def test_a_gate_cannot_revoke_or_confirm_what_it_was_not_sent(kiosk, front, stick):
    back, own = pair(kiosk, "back", stick), front.store.identity
    front.store.erase_person(front.person("Ana"), SYSTEM_CLOCK.whole_seconds())
    front.store.revocations.assume_unknown_to_kiosk()

    def read(held):
        file, header = io.BytesIO(), messages.new_header(own, "receipt", front.link.kiosk, NOW)
        forged = map(Revoked, front.store.revocations.unknown_to_kiosk())
        items = [Receipt(held, held, False, frozenset(), None, False), *forged]
        messages.write_message(file, own, front.link.kiosk, header, items)
        return kiosk_end.read_receipt(kiosk.device, file)

    assert read(front.link.held)[0].revocations == 0 and names(kiosk) == ["Ana", "Bo"]
    with pytest.raises(RefusedError, match="forged"):
        read(back.link.held)


def test_events_come_back_once_and_can_be_checked(kiosk, front):
    ana = kiosk.person("Ana").id
    for _ in range(3):
        front.events.append("granted", "finger", door="vault", person_id=ana)
    earlier = receipt_of(front)
    assert [confirm(kiosk, front).events for _ in range(2)] == [3, 0]
    round_trip(kiosk, front)
    assert [one.door for one in kiosk.events.read(ana)] == ["front"] * 3
    assert len(receipt_of(front).getvalue()) < len(earlier.getvalue()) - 600
    assert kiosk.events.check() == []
    with pytest.raises(RefusedError, match="newer receipt"):
        kiosk_end.read_receipt(kiosk.device, earlier)

    kiosk.events.path.unlink()
    front.events.append("gate", "stopped")
    assert confirm(kiosk, front).events == 0
    round_trip(kiosk, front)
    assert len(list(kiosk.events.read(ana))) == 3 and kiosk.events.check() == []


def test_a_broken_log_holds_up_no_revocation(kiosk, front):
    kiosk.revoke("Bo")
    for site in (kiosk, front):
        site.events.path.write_bytes(b"not a log")
    round_trip(kiosk, front)
    (status,) = kiosk.gates()
    assert (names(front), status.up_to_date, status.fault) == (["Ana"], True, "log_damaged")


def test_a_gate_that_was_put_back_is_sent_everything(kiosk, front, stick, tmp_path):
    image = shutil.copytree(front.folder, tmp_path / "image")
    enrol(kiosk, "Chidi", 3)
    kiosk.revoke("Bo")
    round_trip(kiosk, front)
    front = put_back(front, image)
    kiosk.sync(stick)
    assert front.sync(stick)[0].reason == "gap"
    assert all(kiosk.sync(stick)) and all(front.sync(stick))
    assert names(front) == ["Ana", "Chidi"]


@pytest.mark.parametrize("later_changes", [0, 20])
def test_a_kiosk_that_was_put_back_learns_its_revocations(
    kiosk, front, stick, tmp_path, later_changes
):
    image = shutil.copytree(kiosk.folder, tmp_path / "image")
    enrol(kiosk, "Lost", 3)
    kiosk.revoke("Bo")
    round_trip(kiosk, front)
    kiosk = put_back(kiosk, image)
    for number in range(later_changes):
        enrol(kiosk, f"p{number}", 4 + number)
    for _ in range(3):
        kiosk.sync(stick)
        front.sync(stick)
        assert "Bo" not in names(front)
    assert front.list() == kiosk.list() and front.store.check() == []


@pytest.mark.slow
def test_updates_and_receipts_may_be_dropped_repeated_and_reordered(kiosk, front):
    chance, updates, receipts, refusals = random.Random(0), [], [], set()
    for number in range(3, 40):
        enrol(kiosk, f"p{number}", number)
        if number % 3 == 0:
            kiosk.revoke(chance.choice(names(kiosk)))
        updates.append((update_for(kiosk, front), set(names(kiosk))))
        update, expected = chance.choice(updates[-4:])
        try:
            apply(front, update)
            assert set(names(front)) == expected
            receipts.append(receipt_of(front))
            kiosk_end.read_receipt(kiosk.device, chance.choice(receipts[-3:]))
        except RefusedError as error:
            refusals.add(error.reason)
    assert refusals == {"old"}
    round_trip(kiosk, front)
    assert front.list() == kiosk.list()


def test_a_damaged_kiosk_sends_nothing_and_says_whose_record(kiosk, front, stick):
    before = site_bytes(stick)
    enrol(kiosk, "Chidi", 3)
    with kiosk.store.transaction(write=True) as connection:
        connection.execute("UPDATE credentials SET digests = zeroblob(8) WHERE id = 3")
    with pytest.raises(SiteError, match="Chidi"):
        kiosk_end.write_update(kiosk.device, "front", io.BytesIO())
    with pytest.raises(SiteError):
        kiosk.sync(stick)
    assert len(site_bytes(stick)) <= len(before) and not list(stick.glob(".*"))


def test_a_full_update_mends_a_damaged_gate(kiosk, front, stick):
    with front.store.transaction(write=True) as connection:
        connection.execute("UPDATE credentials SET digests = zeroblob(8) WHERE id = 1")
        connection.execute("UPDATE people SET record = 'x' WHERE number = 2")
    kiosk.sync(stick, full=True)
    assert all(front.sync(stick))
    assert front.list() == kiosk.list() and front.store.check() == []


def test_the_stick_may_hold_other_things_and_renamed_files(kiosk, front, stick):
    pair(kiosk, "back", stick)
    kiosk.revoke("Bo")
    kiosk.sync(stick)
    (ours,) = stick.glob("front*.update")
    (stick / f"._{ours.name}").write_bytes(b"\0\5\x16\7")
    ours.rename(stick / "COPY.UPDATE")
    assert [one.outcome for one in front.sync(stick)] == ["applied", "written"]
    assert not (stick / "COPY.UPDATE").exists()
    next(stick.glob("front*.receipt")).unlink()
    assert front.sync(stick)[0].reason == "misaddressed"
    assert "update_misaddressed" in [one.reason for one in front.events.read()]


def test_a_gate_cannot_spoil_or_flood_the_kiosks_log(kiosk, front, monkeypatch):
    monkeypatch.setattr(exchange, "MAX_CHAINS", 2)
    for reason in ("first", "spoilt", "third"):
        front.events.append("alarm", reason)
    with database.transaction(front.events.path, front.key, write=True) as connection:
        connection.execute("UPDATE events SET record = x'ff' WHERE instr(record, 'spoilt')")
    confirm(kiosk, front)
    assert [one.reason for one in kiosk.events.read(door="front")] == [
        "pairing_confirmed",
        "updated",
        "first",
        "third",
    ]
    assert kiosk.events.check() == ["front: Entry 4 is missing."]
    for expected in (1, 0):
        front.events.path.unlink()
        front.events.append("gate", "started")
        assert confirm(kiosk, front).events == expected
