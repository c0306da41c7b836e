"""The two operations that replace all of a site's files: migration, and key rotation."""

import json
import shutil
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks.faults import operations
from benchmarks.faults.operations import Operation
from benchmarks.faults.tally import Broken, require
from benchmarks.faults.world import World
from hushgate import Site
from hushgate.crypto.custody.sealed import unseal_key
from hushgate.events import database as log_database
from hushgate.store import database as store_database
from hushgate.support.formats import FORMAT
from hushgate.support.paths import STAGING_FOLDER, SWAP_FOLDER

# Sites that earlier releases wrote.
RELEASED = Path(__file__).parents[2] / "tests/fixtures/formats"
STORE_ROWS = (
    "SELECT id, person_id, record, digests FROM credentials",
    "SELECT credential_id, shares FROM shares",
    "SELECT subject, credential, sequence, record, signature FROM revocations",
    "SELECT person_id, gate, sequence FROM deliveries",
)
EVENTS = "SELECT device, number, record, signature FROM events"
PLAIN_TEXT = (b"CREATE TABLE", b"latest_time")
Rows = set[tuple[Any, ...]]


def migrate(world: World) -> Operation:
    """The first opening of a kiosk or gate of an earlier format, whose rows must survive it."""
    folder, role = world.root / "earlier", world.chance.choice(["kiosk", "gate-front"])
    version = world.chance.choice(range(1, FORMAT))
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(RELEASED / str(version) / role, folder)
    key = unseal_key(folder)
    with closing(store_database.FORMAT.connect(folder / "store.sqlite", key, version)) as store:
        stored = _stored(store.execute)
    with closing(log_database.FORMAT.connect(folder / "events.sqlite", key, version)) as log:
        events = set(log.execute(EVENTS))

    def settle(acknowledged: bool) -> None:
        if acknowledged:
            _check_tidy(folder)
        with Site(folder) as site:
            with site.store.transaction() as connection:
                require(stored <= _stored(connection.execute), Broken.LOST, "the store differs")
            require(events <= _events(site), Broken.LOST, "the log differs")
            require(site.check_log(), Broken.UNUSABLE, "the log fails its check")
            site.device.state.read()
        _check_tidy(folder)

    return Operation(folder, lambda: Site(folder).close(), settle)


def rotate(world: World) -> Operation:
    """The gates must follow, and get a change that none of them had under the old key."""
    world.converge()  # What a restore lost can be learnt back only under the key that signed it.
    operations.any_change(world)
    old_key = unseal_key(world.kiosk).secret
    with Site(world.kiosk) as kiosk:
        events = _events(kiosk)

    def run() -> None:
        with Site(world.kiosk) as site:
            site.rotate_key()

    def has_old_key() -> bool:
        held = (unseal_key(world.kiosk).secret, *_files(world.kiosk))
        return any(old_key in content for content in held)

    def settle(acknowledged: bool) -> None:
        world.check(world.kiosk, world.truth.kiosk, exactly=True)
        _check_tidy(world.kiosk)
        if not acknowledged and unseal_key(world.kiosk).secret == old_key:
            run()
        require(not has_old_key(), Broken.LEFT, "the old key")
        with Site(world.kiosk) as site:
            require(events <= _events(site), Broken.LOST, "the log differs")
            require(site.check_log(), Broken.UNUSABLE, "the log fails its check")
        world.sync_kiosk()
        outcomes = {world.sync_gate(door) for door in world.doors}
        require(world.sync_kiosk() and outcomes == {"applied"}, Broken.DIVERGED, f"{outcomes}")
        operations.backup(world).perform()  # An older one would restore the old identity.

    return Operation(world.kiosk, run, settle)


def _stored(execute: Callable[[str], Iterable[tuple[Any, ...]]]) -> Rows:
    """People and documents are taken field by field, since later formats add some."""
    people = execute("SELECT id, record FROM people")
    fields = {(id_, repr(field)) for id_, record in people for field in json.loads(record).items()}
    for name, record in execute("SELECT name, record FROM documents"):
        # A flag that is off may be dropped.
        fields |= {(name, repr(one)) for one in json.loads(record).items() if one[1] is not False}
    return fields | {row for query in STORE_ROWS for row in execute(query)}


def _events(site: Site) -> Rows:
    with log_database.transaction(site.folder / "events.sqlite", site.device.key) as log:
        return set(log.execute(EVENTS))


def _files(folder: Path) -> list[bytes]:
    return [path.read_bytes() for path in folder.rglob("*") if path.is_file()]


def _check_tidy(folder: Path) -> None:
    for name in (STAGING_FOLDER, SWAP_FOLDER):
        require(not (folder / name).exists(), Broken.LEFT, name)
    is_plain = any(text in content for content in _files(folder) for text in PLAIN_TEXT)
    require(not is_plain, Broken.LEFT, "a plain file")


OPERATIONS = operations.ROUTINE | {"migration": migrate, "key rotation": rotate}
