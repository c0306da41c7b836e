"""Flips one bit of an update, a receipt, a backup or a store."""

import itertools
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.faults import operations
from benchmarks.faults.model import contents
from benchmarks.faults.stand_ins import sample
from benchmarks.faults.tally import Broken, Tally, ViolationError, attempt, require
from benchmarks.faults.trials import Trial
from benchmarks.faults.world import PASSPHRASE, World
from hushgate import Site
from hushgate.errors import HushgateError

FLIPPED, NOTICED = "flipped", "refused or reported"
HIDDEN = "hid a record until `doctor` ran"
PAGE_BYTES = 1024


def trials(count: int, tally: Tally) -> Iterator[Trial]:
    targets: dict[str, Callable[[World], bool]] = {
        "update": _update,
        "receipt": _receipt,
        "backup": _backup,
        "kiosk's store": partial(_kiosk_store, tally),
        "gate's store": _gate_store,
    }

    def trial(name: str, world: World) -> None:
        tally.done[name, FLIPPED] += 1
        tally.done[name, NOTICED] += targets[name](world)

    for name in itertools.islice(itertools.cycle(targets), count):
        yield f"flip in {name}", partial(trial, name)


def _flip(world: World, path: Path) -> bytes:
    """Returns the intact content. A store is mostly padding, so zero bytes are spared there."""
    intact, chance = path.read_bytes(), world.chance
    content = np.frombuffer(intact, np.uint8).copy()
    if path.suffix == ".sqlite":
        # Each page alike, or the small tables, which matter most, would seldom be hit.
        used = np.flatnonzero(content)
        page = chance.choice(np.unique(used // PAGE_BYTES).tolist()[: chance.choice([24, None])])
        place = chance.choice(used[used // PAGE_BYTES == page].tolist())
    else:
        place = chance.randrange(min(len(content), chance.choice([512, len(content)])))
    content[place] ^= 1 << chance.randrange(8)
    path.write_bytes(content.tobytes())
    return intact


def _update(world: World) -> bool:
    operations.any_change(world)
    world.sync_kiosk()
    door = world.chance.choice(world.doors)
    intact = _flip(world, path := world.letter(door, "update"))
    require(world.sync_gate(door) not in ("applied", "repeated"), Broken.ACCEPTED, "an update")
    path.write_bytes(intact)
    require(world.sync_gate(door) == "applied", Broken.UNUSABLE, "the intact update was refused")
    return True


def _receipt(world: World) -> bool:
    world.sync_kiosk()
    world.sync_gate(door := world.chance.choice(world.doors))
    intact = _flip(world, path := world.letter(door, "receipt"))
    require(not world.sync_kiosk(), Broken.ACCEPTED, "a receipt")
    path.write_bytes(intact)
    require(world.sync_kiosk(), Broken.UNUSABLE, "the intact receipt was refused")
    return True


def _backup(world: World) -> bool:
    intact = _flip(world, world.backup)
    restore = partial(Site.restore, world.backup, world.kiosk, PASSPHRASE, replace=True)
    require(not attempt(restore), Broken.ACCEPTED, "a backup")
    world.check_kiosk()
    world.backup.write_bytes(intact)
    return True


def _kiosk_store(tally: Tally, world: World) -> bool:
    """Work goes on with the damaged store. Once anything objects, a restore must mend it."""
    operations.populate(world)
    operations.backup(world).perform()
    operations.revoke(world).perform()  # No gate has this one yet.
    image, earlier = world.root.with_name("image"), world.truth.backup
    truth, intact = world.save(image), world.backup.read_bytes()
    _flip(world, world.kiosk / "store.sqlite")

    def work() -> None:
        for operation in (operations.enrol, operations.revoke, operations.backup):
            operation(world).perform()

    try:
        is_noticed = not (attempt(work) & attempt(world.converge) & _is_well(world.kiosk))
    except ViolationError as error:
        # A flip in an SQLite index hides a row from every verb. Only `doctor` can find that.
        if error.broken is not Broken.LOST or _is_well(world.kiosk):
            raise
        tally.done["kiosk's store", HIDDEN] += 1
        is_noticed = True
    if is_noticed:
        world.backup.write_bytes(intact)
        Site.restore(world.backup, world.kiosk, PASSPHRASE, replace=True)
        world.acknowledge(world.check(world.kiosk, earlier))
        world.converge()
    world.put_back(image, truth)
    return is_noticed


def _gate_store(world: World) -> bool:
    door = world.doors[0]
    folder, image = world.root / door, world.root.with_name("image")
    world.sync_kiosk()
    world.sync_gate(door)
    operations.revoke(world).perform()
    operations.enrol(world).perform()
    world.sync_kiosk()
    truth = world.save(image)
    _flip(world, folder / "store.sqlite")

    def sync() -> None:
        with Site(folder) as gate:
            if gate.sync(world.stick)[0]:
                world.truth.gates[door] = world.updated(door)

    # An error may come before the update is applied, or after.
    unsure = frozenset() if attempt(sync) else contents(world.updated(door).people)
    is_noticed = not _is_well(folder)
    # Even a damaged gate admits only the right people, though it may fail to admit them.
    allowed = contents(world.truth.gates[door].people) | unsure
    for code in {*list(world.owners)[-10:], *contents(truth.gates[door].people)}:
        if isinstance(code, int):
            attempt(partial(_present, folder, code, code in allowed and world.owners[code]))
    if is_noticed:  # It is wiped, and paired again.
        with Site(world.kiosk) as kiosk:
            kiosk.unpair(door, destroyed=True)
        shutil.rmtree(folder)
        for letter in world.stick.glob(f"{door}.*"):
            letter.unlink()
        world.pair(door)
    else:
        require(world.sync_gate(door) == "repeated", Broken.UNUSABLE, "the update was refused")
    world.put_back(image, truth)
    return is_noticed


def _present(folder: Path, code: int, owner: object) -> None:
    with Site(folder) as gate:
        verdict = gate.verify(sample(code))
    require(not verdict or verdict.person == owner, Broken.ADMITTED, f"code {code}")


def _is_well(folder: Path) -> bool:
    try:
        with Site(folder) as site:
            return bool(site.doctor())
    except HushgateError:
        return False
