"""What the tests of migration and rekeying share."""

import errno
import itertools
import multiprocessing
import os
import resource
import shutil
import signal
import sys
from contextlib import closing

from hushgate import SiteError
from hushgate.device.state import StateFile
from hushgate.events import EventLog
from hushgate.store import Store
from hushgate.store.revocations import LABEL, Revocation
from tests.support import REPOSITORY

FILE_STEPS = ("open", "os.rename", "os.link", "os.remove", "os.rmdir", "os.mkdir")
DONE, REFUSED = 0, 4


def released(version, name, target):
    """Copy a site that the release with this format wrote."""
    return shutil.copytree(REPOSITORY / f"tests/fixtures/formats/{version}" / name, target)


def contents(folder, key):
    """Everything that a kiosk holds, authenticated, in a form that does not depend on its key."""
    log = EventLog(folder, key)
    with closing(Store(folder / "store.sqlite", key)) as store:
        assert store.check() == log.check() == []
        credentials = {id_: store.credential(id_) for id_ in store.all_credential_ids()}
        return (
            store.people(),
            {
                id_: (credential, anchor.digests.tobytes(), store.shares(id_))
                for id_, (credential, anchor) in credentials.items()
            },
            store.hashing_keys(),
            store.documents.matching("*", dict),
            [
                store.identity.public.open(signed, LABEL, Revocation)
                for signed, _ in store.revocations.filed_after(0)
            ],
            [store.deliveries.of(person.id) for person in store.people()],
            [store.counter(name) for name in ("sequence", "last person", "last credential")],
            list(log.read(verified=True)),
            StateFile(folder, key).read(),
        )


def kill(_):
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk(event):
    raise OSError(errno.ENOSPC, f"No space left for {event}")


def at_step(number, fault):
    """Return a sabotage that strikes just before the numbered operation on a file."""

    def sabotage(folder):
        steps = itertools.count()

        def watch(event, arguments):
            is_step = event in FILE_STEPS and str(folder) in str(arguments[0])
            if is_step and next(steps) == number:
                (folder.parent / f"{folder.name}.struck").touch()
                fault(event)

        sys.addaudithook(watch)

    return sabotage


def size_limit(limit, action):
    """Return a sabotage that strikes inside SQLite's own writes."""

    def sabotage(_):
        signal.signal(signal.SIGXFSZ, action)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    return sabotage


def in_child(folder, sabotage, work):
    def run():
        sabotage(folder)
        try:
            work(folder)
        except SiteError:
            os._exit(REFUSED)

    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    child.join()
    return child.exitcode


def struck_at_every_step(original, fault, work):
    """Yield a copy of the site for each step at which `work` was struck."""
    for number in itertools.count():
        folder = shutil.copytree(original, original.with_name(str(number)))
        status = in_child(folder, at_step(number, fault), work)
        if not folder.with_name(f"{number}.struck").exists():
            assert status == DONE and number > 20
            return
        assert status in (DONE, REFUSED, -signal.SIGKILL)
        yield folder
        shutil.rmtree(folder)
