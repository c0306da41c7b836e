import pytest

from hushgate import SiteError
from hushgate.crypto.custody import read_key
from hushgate.crypto.keys import SiteKey
from hushgate.device.rewriting import bring_up_to_date
from hushgate.store.revocations import Revocation
from hushgate.store.salvage import Salvage
from tests.agent.device.swapping import released
from tests.support import NOW, code, file_bytes, sql


@pytest.fixture(params=[1, 2, 3])
def path(request, tmp_path):
    folder = released(min(request.param, 2), "kiosk", tmp_path / "kiosk")
    if request.param == 3:
        bring_up_to_date(folder, read_key(folder))
    return folder / "store.sqlite"


def test_it_reads_a_store_that_cannot_be_opened_and_changes_nothing(path):
    sql(path, "PRAGMA application_id = 0")
    before, salvage = file_bytes(path.parent), Salvage(path, read_key(path.parent))
    assert [one.unchecked(Revocation).kind for one in salvage.revocations()] == ["person"]
    assert sorted(one.name for one in salvage.people()) == ["Badge", "Keypad", "PIN", "Walk-up"]
    assert [one["door"] for one in salvage.documents("gate*", dict)] == ["front"]
    assert file_bytes(path.parent) == before


def test_an_altered_record_is_left_out_and_reported_last(path):
    sql(path, "UPDATE people SET record = replace(record, 'Walk-up', 'Eve')")
    sql(path, "UPDATE documents SET record = '{}'")
    salvage, found = Salvage(path, read_key(path.parent)), []
    for records in (salvage.people(), salvage.documents("*", dict)):
        with pytest.raises(SiteError, match="altered"):
            found.extend(records)
    assert sorted(one.name for one in found) == ["Badge", "Keypad", "PIN"]


@pytest.mark.parametrize("key", [None, SiteKey(bytes(32))])
def test_without_the_key_only_plain_revocations_are_read(path, key):
    salvage = Salvage(path, key)
    with pytest.raises(SiteError):
        next(salvage.people())
    if path.read_bytes().startswith(b"SQLite"):
        assert len(list(salvage.revocations())) == 1
    else:
        with pytest.raises(SiteError, match="does not open"):
            next(salvage.revocations())


def test_a_damaged_header_hides_nothing_but_a_ruined_file_is_reported(synthetic_site):
    site = synthetic_site
    site.store.erase_person(site.enroll("Ana", code(1)), NOW)
    filed = site.store.revocations.filed_at(site.store.last_change())
    assert len(filed) == 1 and site.store.revocations.filed_at(site.store.last_change() - 1) == []
    salvage = Salvage(site.path, read_key(site.folder))
    site.path.write_bytes(bytes(8) + site.path.read_bytes()[8:])
    assert list(salvage.revocations()) == filed
    site.path.write_bytes(b"not a database" * 100)
    with pytest.raises(SiteError, match="damaged"):
        list(salvage.revocations())
