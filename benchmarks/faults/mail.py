"""Drops, repeats and reorders updates and receipts, while people, rules and the kiosk change."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.faults import operations
from benchmarks.faults.model import Model
from benchmarks.faults.tally import Tally
from benchmarks.faults.trials import Trial
from benchmarks.faults.world import World
from hushgate import Site

# How many of a door's latest letters are usually in the post at once.
WINDOW = 4
CALM_EVERY = 250


@dataclass
class Letter:
    path: Path
    content: bytes
    model: Model  # The kiosk, when it was written.
    deliveries: int = 0


class Mail:
    def __init__(self, tally: Tally) -> None:
        self._done = tally.done
        self._world: World | None = None
        self._post: dict[tuple[str, str], list[Letter]] = defaultdict(list)
        self._backups: list[tuple[bytes, Model]] = []

    def trials(self, count: int) -> Iterator[Trial]:
        for number in range(1, count + 1):
            yield "mail", self._step
            if number % CALM_EVERY == 0:
                yield "converge", World.converge

    def _step(self, world: World) -> None:
        if world is not self._world:
            self._world, self._backups = world, [(world.backup.read_bytes(), world.truth.backup)]
            self._post.clear()
        steps = [self._change, self._send, self._deliver, self._answer, self._save, self._restore]
        world.chance.choices(steps, [24, 12, 35, 25, 2, 2])[0](world)

    def _change(self, world: World) -> None:
        operations.any_change(world)
        self._done["kiosk", "changes"] += 1

    def _send(self, world: World) -> None:
        for receipt in world.stick.glob("*.receipt"):
            receipt.unlink()
        world.sync_kiosk()
        for door in world.doors:
            self._post_letter(world, door, "update")

    def _deliver(self, world: World) -> None:
        door = world.chance.choice(world.doors)
        if letter := self._take(world, door, "update"):
            world.truth.stick[door] = letter.model
            self._done["update", f"outcome: {world.sync_gate(door)}"] += 1
            self._post_letter(world, door, "receipt")

    def _answer(self, world: World) -> None:
        door = world.chance.choice(world.doors)
        if letter := self._take(world, door, "receipt"):
            with Site(world.kiosk) as kiosk:
                receipt, _ = kiosk.sync(letter.path, doors=[door])
            world.check_kiosk()
            self._done["receipt", f"outcome: {receipt.reason or receipt.outcome}"] += 1
            self._done["kiosk", "revocations learnt back"] += receipt.revocations
            self._post_letter(world, door, "update")

    def _save(self, world: World) -> None:
        operations.backup(world).perform()
        self._backups.append((world.backup.read_bytes(), world.truth.backup))

    def _restore(self, world: World) -> None:
        """Any earlier backup, even one of a history that another restore has abandoned."""
        content, world.truth.backup = world.chance.choice(self._backups[-5:])
        world.backup.write_bytes(content)
        operations.restore(world, over=world.chance.random() < 0.3).perform()
        self._done["kiosk", "restores"] += 1

    def _post_letter(self, world: World, door: str, kind: str) -> None:
        path = world.letter(door, kind)
        self._post[door, kind].append(Letter(path, path.read_bytes(), world.truth.kiosk))
        self._done[kind, "dropped"] += 1  # Until it is delivered.

    def _take(self, world: World, door: str, kind: str) -> Letter | None:
        if not (letters := self._post[door, kind]):
            return None
        back = world.chance.randrange(len(letters) if world.chance.random() < 0.1 else WINDOW)
        place = max(0, len(letters) - 1 - back)
        letter = letters[place]
        self._done[kind, "dropped"] -= not letter.deliveries
        self._done[kind, "repeated"] += bool(letter.deliveries)
        self._done[kind, "out of order"] += any(one.deliveries for one in letters[place + 1 :])
        letter.deliveries += 1
        letter.path.write_bytes(letter.content)
        return letter
