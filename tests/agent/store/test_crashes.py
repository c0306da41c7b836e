import itertools
import multiprocessing
import os
import resource
import shutil
import signal

import apsw
import pytest

from hushgate import SiteError
from tests.support import SyntheticSite, code

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def enrol_in_child(folder, sabotage):
    def work():
        site = SyntheticSite(folder)
        sabotage(site)
        try:
            site.enroll("new", code(9))
        except SiteError as error:
            os._exit(4 if error.reason == "store_unavailable" else 5)

    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join()
    return child.exitcode


def assert_whole(folder, enrolled):
    site = SyntheticSite(folder)
    assert site.store.check() == []
    assert site.names() == ["new", "old0", "old1", "old2"][not enrolled :]
    assert site.best_candidates(code(1, 0.8)) == ["old1"]
    assert site.best_candidates(code(9, 0.8)) == ["new"] * enrolled
    site.store.close()


@pytest.fixture
def copies(synthetic_site, tmp_path):
    for number in range(3):
        synthetic_site.enroll(f"old{number}", code(number))
    synthetic_site.store.close()
    return (shutil.copytree(synthetic_site.folder, tmp_path / str(n)) for n in itertools.count())


@pytest.mark.slow
def test_a_kill_between_any_statements_leaves_the_store_whole(copies):
    for kills, limit in enumerate(itertools.count(0, 7)):

        def die_at_statement(site, limit=limit):
            statements = itertools.count()
            with site.store.transaction() as connection:
                connection.trace_v2(
                    apsw.SQLITE_TRACE_STMT,
                    lambda _: next(statements) == limit and os.kill(os.getpid(), signal.SIGKILL),
                )

        folder = next(copies)
        status = enrol_in_child(folder, die_at_statement)
        assert status in (0, -signal.SIGKILL)
        assert_whole(folder, enrolled=status == 0)
        if status == 0:
            assert kills > 20
            break


@pytest.mark.slow
@pytest.mark.parametrize(
    ("action", "failure"), [(signal.SIG_DFL, -signal.SIGXFSZ), (signal.SIG_IGN, 4)]
)
def test_a_kill_or_full_disk_in_mid_write_leaves_the_store_whole(copies, action, failure):
    """A file size limit stops the process inside the journal, and then inside the store."""
    statuses = []
    for limit in range(1000, 400_000, 19_000):

        def limit_writes(site, limit=limit):
            signal.signal(signal.SIGXFSZ, action)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

        folder = next(copies)
        statuses.append(enrol_in_child(folder, limit_writes))
        assert_whole(folder, enrolled=statuses[-1] == 0)
    assert set(statuses) == {0, failure}
