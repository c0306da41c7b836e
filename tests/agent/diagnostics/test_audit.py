import tempfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest

from hushgate.credentials import issuing
from hushgate.credentials.badges import Badge
from hushgate.credentials.claims import Secret
from hushgate.crypto.custody import CUSTODIES, read_key
from hushgate.diagnostics.audit import stolen_store
from hushgate.diagnostics.audit.custodies import gate_thefts
from hushgate.diagnostics.audit.linking import linkage
from hushgate.diagnostics.audit.page import (
    NO_HASHES,
    _recovery_costs,
    _recovery_plot,
    key_verdict,
    store_verdict,
)
from hushgate.diagnostics.audit.recovery import recover
from hushgate.diagnostics.audit.stolen_key import steal_keys
from hushgate.diagnostics.audit.stolen_store import Population, steal_stores, write_format_1
from hushgate.diagnostics.calibration import Cohort
from hushgate.rcph import SCHEMES, Hasher
from hushgate.store.copying import copy_store
from hushgate.store.database import FORMAT, PAGE_BYTES
from hushgate.support.sqlite import FileFormat
from tests.support import FINGERS, HYPERPLANES, SyntheticSite, code, site_bytes


@pytest.mark.slow
def test_only_badges_hide_from_a_thief_with_the_key(finger_site, run):
    before = site_bytes(finger_site.folder)
    (found,) = run("audit", FINGERS / "enrol", "--effort", "16", "--json").lines
    modes = {one["mode"]: one for one in found["modes"]}
    assert [modes[one]["opened"] for one in ("walk-up", "chosen-by-face", "pin", "badge")] == [
        1,
        1,
        1,
        0,
    ]
    assert modes["walk-up"]["with_key"]["picked"] == 1 > modes["badge"]["with_key"]["picked"]
    assert found["pins_found"] > 0.7 and found["entropy"] < found["subset_bits"]
    page = Path("hushgate-audit.html").read_text()
    for words in ("Irreversibility", "Unlinkability", "Renewability", "(extrapolated)", "<svg"):
        assert words in page
    plain, encrypted = found["store_thefts"]
    assert (plain["rows_read"], plain["rebuilt"]) == (found["people"], None)
    assert (encrypted["rows_read"], encrypted["repeated_words"]) == (0, 0)
    assert "A first pair of minutiae in " in page and "Not within" not in page
    assert "does not apply to fingers" in page and "five random words" in page
    assert found["passphrase_seconds"] > 0
    assert [one["is_at_chance"] for one in found["key_thefts"]] == [True] * 4 + [False] * 2
    assert "This site is not pan-private" in page
    assert "whorl" not in page
    assert site_bytes(finger_site.folder) == before


@pytest.mark.slow
def test_the_attack_recovers_a_walk_up_code_with_the_key_and_not_without():
    hasher, wrong = (Hasher(SCHEMES["face", "everyday", 1], bytes([n] * 32)) for n in (0, 1))
    anchor, others = hasher.anchor(code(0)), [code(number) for number in range(1, 300)]
    assert recover(hasher, anchor, code(0), others, 2**23).recovered
    assert recover(wrong, anchor, code(0), others, 2**21).progress[-1][1] < 0.62


def test_codes_that_are_all_alike_are_reported_as_recovered_with_no_hash():
    hasher = Hasher(SCHEMES["image", "everyday", 1], bytes(32))
    own, *others = (code(0) + 0.1 * code(number) for number in range(1, 6))
    found = recover(hasher, hasher.anchor(own), own, others, 2**16)
    audit = SimpleNamespace(recoveries=(found,), blind_recovery=found, budget=2**16)
    assert _recovery_costs(audit, SimpleNamespace(mode="walk-up")) == [NO_HASHES] * 2
    assert list(_recovery_plot(audit).x.ticks) == [0, 1]


def test_d_sys_runs_from_its_baseline_to_one():
    scores = np.random.default_rng(0).poisson(2, (2000, 10))
    found = linkage(scores)
    assert found.d_sys == pytest.approx(found.shuffled_d_sys, abs=0.02)
    assert found.picked == pytest.approx(0.1, abs=0.02)
    scores[:, 0] += 100
    assert (linkage(scores).picked, linkage(scores).d_sys) == pytest.approx((1, 1), abs=0.02)


TARGETS, KNOWN = 8, 70


def population(known, dimensions=16):
    """People who differ in few ways, so that tens show what takes hundreds of real faces."""
    values = np.random.default_rng(0).normal(size=(TARGETS + known, 1, dimensions))
    codes = list((values @ HYPERPLANES[:dimensions]).astype(np.float32))
    return Population(codes[:TARGETS], codes[TARGETS:], codes[TARGETS:])


@pytest.fixture
def matcher(tmp_path, monkeypatch):
    monkeypatch.setattr("hushgate.store.store.new_key", lambda: bytes(32))
    site = SyntheticSite.create(tmp_path / "site")
    with closing(site.store):
        yield site.matcher


def test_badge_records_stolen_with_their_key_are_at_chance_for_a_badges_whole_life(matcher):
    thefts = steal_keys(matcher, [code(number) for number in range(4)])
    assert [one.opened for one in thefts] == [0, 0, 0, 0, 1, 1]
    assert [one.linkage.picked for one in thefts if one.is_control] == [1, 1]
    assert "is at chance" in key_verdict(thefts)


def cancel_and_leave_a_copy(store, person, now, number, cancel=issuing.cancel):
    with store.transaction(write=True) as connection:
        old = msgspec.json.encode(person.badges).decode()
        connection.execute("INSERT INTO documents VALUES (?, ?, x'')", (person.id, old))
    cancel(store, person, now, number)


@pytest.mark.parametrize(
    ("owner", "name", "flaw", "opened"),
    [
        (Badge, "tag", property(lambda badge: badge.secret), [1, 1, 1, 1]),
        (issuing, "cancel", cancel_and_leave_a_copy, [0, 0, 0, 1]),
        (Secret, "key", lambda _, key, salt: key, [1, 1, 1, 1]),
    ],
    ids=["the tag is the secret", "a cancelled wrapping stays", "the secret salts nothing"],
)
def test_a_flaw_in_badges_is_caught(matcher, monkeypatch, owner, name, flaw, opened):
    monkeypatch.setattr(owner, name, flaw)
    thefts = steal_keys(matcher, [code(number) for number in range(3)])
    assert [one.opened for one in thefts if not one.is_control] == opened
    assert key_verdict(thefts).startswith("FAULT")


@pytest.mark.slow
def test_the_regression_opens_format_1_and_is_at_chance_on_format_3(matcher):
    plain, encrypted = thefts = steal_stores(matcher, population(KNOWN))
    assert plain.is_exposed and plain.rows_read == TARGETS + KNOWN
    assert plain.rebuilt.accepted >= TARGETS - 1 and plain.rebuilt.shuffled_accepted < 1
    assert plain.rebuilt.bits_right > 0.8
    assert not encrypted.is_exposed and encrypted.rebuilt.accepted <= 2
    assert encrypted.rebuilt.bits_right < 0.62
    assert "too few" not in store_verdict(thefts) and "FAULT" not in store_verdict(thefts)


def test_the_format_1_file_is_one_that_migration_reads(tmp_path):
    site, plain = SyntheticSite.create(tmp_path / "site"), tmp_path / "plain.sqlite"
    with closing(site.store):
        site.enroll("Ana", code(0))
        write_format_1(site.store, plain)
    site.path.unlink()
    key = read_key(site.folder)
    with FORMAT.frozen(plain, key, 1) as source:
        copy_store(source, key, site.path, key)
    migrated = SyntheticSite(site.folder)
    with closing(migrated.store):
        assert migrated.best_candidates(code(0, 0.8)) == ["Ana"] and not migrated.store.check()


def equal_words_stay_equal(pages):
    return pages * np.uint32(0x9E3779B1) + np.uint32(12345)


def one_key_stream_for_all_pages(pages):
    return pages ^ np.random.default_rng(0).integers(2**32, size=pages.shape[1], dtype=np.uint32)


@pytest.mark.slow
@pytest.mark.parametrize("cipher", [None, equal_words_stay_equal, one_key_stream_for_all_pages])
def test_a_store_with_no_cipher_or_a_deterministic_one_is_caught(matcher, monkeypatch, cipher):
    def read_bytes(path, read=Path.read_bytes):
        if cipher is None or path.name != "format-3.sqlite":
            return read(path)
        return cipher(np.frombuffer(read(path), "<u4").reshape(-1, PAGE_BYTES // 4)).tobytes()

    monkeypatch.setattr(FileFormat, "_set_key", lambda *_: None)
    monkeypatch.setattr(FileFormat, "_check_header", lambda *_: None)
    monkeypatch.setattr(Path, "read_bytes", read_bytes)
    _, weak = thefts = steal_stores(matcher, population(KNOWN))
    assert bool(weak.rows_read) == (cipher is None) and weak.repeated_words
    assert weak.rebuilt.accepted >= TARGETS - 2
    assert store_verdict(thefts).startswith("FAULT")


@pytest.mark.slow
def test_the_page_says_when_people_are_too_few_to_show_the_leak(matcher):
    assert "too few to show" in store_verdict(steal_stores(matcher, population(10, 128)))


def test_the_stolen_stores_are_erased_even_after_a_fault(matcher, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    held = []

    def fail(content):
        held.extend(path.open("rb") for path in scratch.glob("*/*"))
        raise MemoryError

    monkeypatch.setattr(stolen_store, "digests_in_rows", fail)
    with pytest.raises(MemoryError):
        steal_stores(matcher, population(2))
    assert len(held) == 2 and not any(scratch.iterdir())
    for file in held:
        with file:
            assert set(file.read()) == {0}


def test_the_thief_has_no_sample_of_a_target():
    held_out = [*((at, 10 + at) for at in range(5)), (None, 20)]
    people = Population.of(Cohort([0, 1, 2, 3, 4], held_out, ()), 100)
    assert (people.targets, people.known) == ([0, 1], [2, 3, 4, 20])
    assert people.samples == [12, 13, 14, 20]


def test_every_custody_is_priced_switched_off_and_running():
    thefts = gate_thefts(0.5)
    priced = {(one.custody.split()[0], one.is_running) for one in thefts}
    assert priced >= {(kind, state) for kind in CUSTODIES for state in (False, True)}
    assert {one.custody for one in thefts if not one.gets_key} == {"passphrase", "tang", "drive"}
    assert all(one.gets_key for one in thefts if one.is_running)
    assert [one.seconds for one in thefts if one.seconds] == [10**9 / 4, 7776**5 / 4]
