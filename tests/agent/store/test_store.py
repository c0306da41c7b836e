import numpy as np
import pytest

from hushgate import RefusedError, SiteError
from hushgate.matching.matcher import MANY_CANDIDATES, SHORTLIST
from tests.support import NOW, SyntheticSite, code, occurrences, site_bytes, sql


def traces(site, person):
    """8-byte strings that betray a credential: neighbours in its blob, and its index entries."""
    (credential_id,) = site.store.credentials_of(person)
    anchor = site.store.credential(credential_id)[1]
    digests = anchor.digests.astype("<u8")
    entries = digests[: anchor.indexed] | np.uint64(credential_id << 32)
    return np.concatenate([digests[:-1] | digests[1:] << np.uint64(32), entries])


def test_an_employee_is_found_without_reading_anyone_else(kiosk):
    kiosk.set_person("Ana", employee_id="0042")
    kiosk.set_person("Bo", employee_id="e-7")
    kiosk.set_person("Bo", employee_id="E-8")
    assert [kiosk.store.person_with_employee_id(one) for one in ("E-7", "")] == [None, None]
    assert kiosk.person("e-8").name == "Bo"
    with kiosk.store.transaction(write=True) as connection:
        connection.execute("UPDATE people SET mac = x'00' WHERE number = 2")
    assert kiosk.store.person_with_employee_id("42").name == "Ana"
    with pytest.raises(SiteError, match="altered"):
        kiosk.store.person_with_employee_id("E-8")


def edit(site, statement):
    sql(site.path, statement)


@pytest.mark.slow
@pytest.mark.parametrize(("preset", "cosine"), [("everyday", 0.75), ("paper", 0.9)])
def test_search_finds_the_person_and_nobody_for_a_stranger(tmp_path, preset, cosine):
    site = SyntheticSite.create(tmp_path / "site", preset)
    for number in range(3):
        site.enroll(f"p{number}", code(number))
    assert [site.best_candidates(code(n, cosine)) for n in range(4)] == [["p0"], ["p1"], ["p2"], []]


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["everyday", "paper"])
def test_two_people_level_at_the_top_both_lead(tmp_path, preset):
    site = SyntheticSite.create(tmp_path / "site", preset)
    site.enroll("one", code(1))
    with pytest.raises(RefusedError, match="already enrolled as one"):
        site.enroll("twin", code(1))
    site.enroll("twin", code(1), allow_similar=True)
    assert site.best_candidates(code(1, 0.9)) == ["one", "twin"]


@pytest.mark.parametrize(
    ("others", "own_hits", "compared"),
    [(MANY_CANDIDATES - 1, 1, SHORTLIST), (MANY_CANDIDATES, 1, 0), (MANY_CANDIDATES, 2, 1)],
)
def test_single_index_hits_are_compared_only_while_they_are_few(
    synthetic_site, monkeypatch, others, own_hits, compared
):
    site = synthetic_site
    (own,) = site.store.credentials_of(site.enroll("Ana", code(1)))
    nominated = np.array([own] * own_hits + [*range(own + 1, own + 1 + others)])
    held, read = site.store.credential(own), []
    monkeypatch.setattr(site.store, "find", lambda digests: (None, nominated))
    monkeypatch.setattr(site.store, "credential", lambda id_: read.append(id_) or held)
    assert site.best_candidates(code(1, 0.75)) == ["Ana"] * bool(compared)
    assert read == list(range(own, own + compared))


@pytest.mark.slow
def test_revoking_and_replacing_erase_digests_and_names(synthetic_site):
    site, random = synthetic_site, np.random.default_rng(0)
    present, erased, erased_names = {}, [], []
    for number in range(60):
        name = f"Person-{number:03}-{'x' * random.integers(40)}"
        present[name] = site.enroll(name, code(number))
        if number % 3 == 2:
            person = present.pop(str(random.choice(list(present))))
            erased.append(traces(site, person))
            if number % 2:
                site.store.erase_person(person, NOW)
                erased_names.append(person.name)
            else:
                site.enroll(person.name, code(1000 + number), replace=True)
    content = site_bytes(site.folder)
    assert occurrences(np.concatenate(erased), content) == 0
    assert not [name for name in erased_names if name.encode() in content]
    # The same search does find someone who is still enrolled.
    name, person = present.popitem()
    assert name.encode() in content
    assert occurrences(traces(site, person), content) > 10_000
    assert site.store.check() == []


def test_a_refused_replacement_keeps_the_old_credential(synthetic_site):
    synthetic_site.enroll("a", code(1))
    synthetic_site.enroll("b", code(2))
    with pytest.raises(RefusedError):
        synthetic_site.enroll("a", code(2, 0.9), replace=True)
    assert synthetic_site.best_candidates(code(1, 0.8)) == ["a"]


def test_numbers_are_not_reused(synthetic_site):
    first = synthetic_site.enroll("a", code(1))
    synthetic_site.store.erase_person(first, NOW)
    again = synthetic_site.enroll("a", code(1))
    assert (again.number, again.id == first.id) == (first.number + 1, False)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE people SET record = replace(record, 'Ana', 'Eve')",
        "UPDATE credentials SET digests = substr(digests, 5)",
        "UPDATE credentials SET digests = (SELECT digests FROM credentials WHERE id = 2)",
        "DELETE FROM people",
        "DELETE FROM credentials",
        "DELETE FROM index_pages WHERE id = 0",
        "DROP TABLE index_pages",
        "PRAGMA user_version = 4",
    ],
)
def test_an_altered_store_is_a_site_problem(synthetic_site, statement):
    synthetic_site.enroll("Ana", code(1))
    synthetic_site.enroll("Bo", code(2))
    edit(synthetic_site, statement)
    with pytest.raises(SiteError):
        synthetic_site.best_candidates(code(1))


def test_a_wiped_index_is_found_and_rebuilt(synthetic_site):
    synthetic_site.enroll("Ana", code(1))
    edit(synthetic_site, "UPDATE index_pages SET slots = zeroblob(length(slots))")
    assert "A repair mends it" in synthetic_site.store.check()[0]
    synthetic_site.store.rebuild_index()
    assert synthetic_site.store.check() == []
    assert synthetic_site.best_candidates(code(1, 0.8)) == ["Ana"]


def test_a_damaged_credential_is_named_and_can_be_revoked(synthetic_site):
    ana = synthetic_site.enroll("Ana", code(1))
    synthetic_site.enroll("Bo", code(2))
    needles = traces(synthetic_site, ana)
    edit(synthetic_site, "UPDATE credentials SET digests = substr(digests, 5000) WHERE id = 1")
    assert "Ana" in synthetic_site.store.check()[0]
    synthetic_site.store.erase_person(ana, NOW)
    assert synthetic_site.store.check() == []
    assert occurrences(needles, site_bytes(synthetic_site.folder)) == 0
    assert synthetic_site.best_candidates(code(2, 0.8)) == ["Bo"]


def test_an_open_store_notices_damage_and_recovers(synthetic_site):
    synthetic_site.enroll("Ana", code(1))
    whole = synthetic_site.path.read_bytes()
    for length in (len(whole) - 1, len(whole) // 2, 50, 0):
        assert synthetic_site.best_candidates(code(1)) == ["Ana"]
        synthetic_site.path.write_bytes(whole[:length])
        with pytest.raises(SiteError):
            synthetic_site.best_candidates(code(1))
        synthetic_site.path.write_bytes(whole)


@pytest.mark.slow
def test_flipped_bytes_give_the_right_person_or_an_error(synthetic_site):
    synthetic_site.enroll("Ana", code(1))
    synthetic_site.enroll("Bo", code(2))
    synthetic_site.store.close()
    whole, random = synthetic_site.path.read_bytes(), np.random.default_rng(0)
    outcomes = set()
    for trial in range(300):
        content = np.frombuffer(whole, np.uint8).copy()
        content[random.integers(len(whole) if trial % 2 else 20_000, size=2)] ^= 0x55
        synthetic_site.path.write_bytes(content)
        try:
            outcomes.add(tuple(synthetic_site.best_candidates(code(1, 0.8))))
        except SiteError:
            outcomes.add("fault")
        synthetic_site.store.close()
    assert outcomes == {("Ana",), "fault"}
