import re
import shutil
import tempfile
from contextlib import closing

import numpy as np
import pytest

from hushgate import SiteError
from hushgate.crypto.custody import read_key
from hushgate.crypto.keys import SiteKey
from hushgate.events import EventLog
from hushgate.events import database as log_database
from hushgate.store import Store, index
from hushgate.store import database as store_database
from tests.support import REPOSITORY, code, decrypted, file_bytes, occurrences, sql

OTHER = SiteKey(bytes(32))


@pytest.fixture
def site(synthetic_site):
    synthetic_site.enroll("Anastasia", code(1))
    return synthetic_site


def entries(site):
    anchor = site.store.credential(1)[1]
    return index.entries_of(anchor.digests[: anchor.indexed], 1).view("<u8")


def flipped(content, place):
    return content[:place] + bytes([content[place] ^ 1 << place % 8]) + content[place + 1 :]


def test_neither_the_file_nor_its_journal_shows_anything(site):
    needles = entries(site)
    assert occurrences(needles, decrypted(site.path)) == len(needles)
    with site.store.transaction(write=True):
        site.store.drop_person(site.store.people_named("Anastasia")[0].id)
        assert (site.folder / "store.sqlite-journal").stat().st_size > needles.nbytes
        seen = file_bytes(site.folder)
    assert occurrences(needles, seen) == 0 and b"Anastasia" not in seen


def test_building_the_index_spools_nothing_plain(site, tmp_path, monkeypatch):
    written = []

    class Watched:
        def __init__(self, dir):
            self._file = (tmp_path / f"spool{id(self)}").open("w+b")

        def __getattr__(self, name):
            return getattr(self._file, name)

        def write(self, content):
            written.append(bytes(content))
            return self._file.write(content)

    monkeypatch.setattr(tempfile, "TemporaryFile", lambda dir: closing(Watched(dir)))
    site.store.rebuild_index()
    seen, needles = b"".join(written), entries(site)
    assert len(seen) > needles.nbytes and occurrences(needles, seen) == 0
    assert site.store.check() == []


@pytest.mark.slow
def test_a_flipped_bit_in_any_byte_of_the_first_page_is_damage(site):
    log = EventLog(site.folder, read_key(site.folder))
    log.append("gate", "started")
    for path, size, read in (
        (site.path, store_database.PAGE_BYTES, site.store.people),
        (log.path, log_database.PAGE_BYTES, log.devices),
    ):
        whole = path.read_bytes()[:size]
        with path.open("r+b", buffering=0) as file:
            for place in range(size):
                site.store.close()
                file.seek(0)
                file.write(flipped(whole, place))
                with pytest.raises(SiteError) as fault:
                    read()
                assert fault.value.reason in ("store_damaged", "store_foreign", "log_damaged")


def test_a_flipped_bit_in_any_page_or_two_swapped_pages_fail_the_check(site):
    whole, random = site.path.read_bytes(), np.random.default_rng(0)
    assert sql(site.path, "PRAGMA freelist_count") == [(0,)]
    damaged = [flipped(whole, at + int(random.integers(1024))) for at in range(0, len(whole), 1024)]
    for content in (*damaged, whole[:-2048] + whole[-1024:] + whole[-2048:-1024]):
        site.store.close()
        site.path.write_bytes(content)
        with pytest.raises(SiteError):
            site.store.check()


def test_a_wrong_key_is_named_and_does_not_spoil_an_unfinished_write(site, tmp_path):
    with site.store.transaction(write=True) as connection:
        connection.execute("DELETE FROM index_pages")
        connection.cache_flush()
        copy = shutil.copytree(site.folder, tmp_path / "copy")
    with pytest.raises(SiteError) as refusal:
        Store(copy / "store.sqlite", OTHER).people()
    assert refusal.value.reason == "wrong_key" and (copy / "store.sqlite-journal").exists()
    with closing(Store(copy / "store.sqlite", read_key(copy))) as store:
        assert store.check() == []


def test_an_index_row_fills_one_page_and_names_lie_in_overflow_pages(site):
    query = "SELECT pageno, pagetype, ncell FROM dbstat WHERE name = ? AND pagetype <> 'internal'"
    assert {row[1:] for row in sql(site.path, query, "index_pages")} == {("leaf", 1)}
    pages = decrypted(site.path)
    assert [
        kind
        for number, kind, _ in sql(site.path, query, "people")
        if b"Anastasia" in pages[(number - 1) * 1024 : number * 1024]
    ] == ["overflow"]


def test_a_change_larger_than_the_cache_locks_no_reader_out(site):
    with closing(Store(site.path, read_key(site.folder))) as reader:
        with reader.transaction() as connection:
            connection.set_busy_timeout(0)
        with site.store.transaction(write=True) as connection:
            size = 1024 * (store_database.CACHE_KIB + 4096)
            connection.execute("INSERT INTO shares VALUES (1, x'', x'', zeroblob(?))", (size,))
            assert len(reader.people()) == 1
            connection.execute("DELETE FROM shares")


def test_a_sites_files_are_opened_by_one_sqlite():
    """Two builds would break each other's locks. The audit opens only copies of its own."""
    agent = REPOSITORY / "agent/hushgate"

    def folders_using(module):
        wanted = re.compile(rf"^ *(import|from) {module}\b", re.MULTILINE)
        return {path.parent.name for path in agent.rglob("*.py") if wanted.search(path.read_text())}

    assert "support" in folders_using("apsw") and folders_using("sqlite3") <= {"audit"}
