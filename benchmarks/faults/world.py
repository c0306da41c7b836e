"""A kiosk, its gates and their stick, beside the model of each, and the checks between them."""

import copy
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random

import tomlkit

from benchmarks.faults.model import (
    Groups,
    Model,
    People,
    Record,
    Revoked,
    contents,
    missing,
    without,
)
from benchmarks.faults.stand_ins import sample
from benchmarks.faults.tally import Broken, ViolationError, require
from hushgate import Site
from hushgate.crypto.custody.key_file_locks import StateLock
from hushgate.crypto.custody.sealed import present_lock
from hushgate.records.people import Person
from hushgate.support.files import write_private

PASSPHRASE = "correct horse battery staple"
GROUPS = ("everyone", "day", "night", "lab")


@dataclass
class Truth:
    kiosk: Model = field(default_factory=Model)
    gates: dict[str, Model] = field(default_factory=dict)
    # The kiosk as it was when it wrote the backup, and each door's update on the stick.
    backup: Model = field(default_factory=Model)
    stick: dict[str, Model] = field(default_factory=dict)
    # Also those that a restore made the kiosk forget. It may learn them again at any time.
    ever_revoked: Revoked = frozenset()
    # Each set of groups that a person has had, and those that a restore may have lost. Whoever
    # still holds a lost one may narrow the person to it.
    ever_in: dict[str, set[frozenset[str]]] = field(default_factory=dict)
    lost: dict[str, set[frozenset[str]]] = field(default_factory=dict)
    # The same for each group's doors.
    ever_at: dict[str, set[frozenset[str]]] = field(default_factory=dict)
    lost_doors: dict[str, set[frozenset[str]]] = field(default_factory=dict)
    regroupings: int = 0
    restored: Model = field(default_factory=Model)

    def note_restore(self, backup: Model) -> None:
        self.lost, self.restored = copy.deepcopy(self.ever_in), backup
        self.lost_doors = copy.deepcopy(self.ever_at)


class World:
    def __init__(self, root: Path, gates: int, chance: Random) -> None:
        self.root, self.chance, self.truth = root, chance, Truth()
        self.kiosk, self.stick, self.backup = root / "kiosk", root / "stick", root / "backup"
        self.doors = [f"door{number}" for number in range(gates)]
        self.owners: dict[int, str] = {}  # Of every code that was ever offered.
        self._codes: dict[bytes, int | None] = {}  # By a credential's digests.
        self._key_files: dict[Path, bytes] = {}  # Of saved images. A restore erases them.
        self.stick.mkdir(parents=True)
        Site.init(self.kiosk, modality="finger", walk_up=True).close()
        self.change_rules()
        for door in self.doors:
            self.pair(door)

    def pair(self, door: str) -> None:
        with Site(self.kiosk) as kiosk:
            kiosk.invite(door, self.stick)
            kiosk.pair(self.stick, Site.join(self.root / door, self.stick).code)
            with Site(self.root / door) as gate:
                gate.confirm_pairing(kiosk.confirmation_code(door))
        self.truth.gates[door], self.truth.stick[door] = Model(), self.truth.kiosk
        self.sync_gate(door)

    def change_rules(self) -> None:
        chance, doors = self.chance, self.doors
        # The first door is for everyone, so that one gate has all there is to lose.
        rules = {group: chance.sample(doors, chance.randint(1, len(doors))) for group in GROUPS}
        rules["everyone"] = doors[:1]
        path = self.kiosk / "site.toml"
        document = tomlkit.parse(path.read_text()).unwrap()
        document["rules"] = {"groups": {group: {"doors": rules[group]} for group in GROUPS}}
        path.write_text(tomlkit.dumps(document))
        self.acknowledge(replace(self.truth.kiosk, doors=rules))

    def acknowledge(self, model: Model) -> None:
        self.truth.kiosk = model
        self.truth.ever_revoked |= model.revoked
        for name, one in model.people.items():
            if name in model.regrouped:
                self.truth.ever_in.setdefault(name, set()).add(one.groups)
        for group, doors in model.doors.items():
            self.truth.ever_at.setdefault(group, set()).add(frozenset(doors))

    def sync_kiosk(self, *, full: bool = False) -> bool:
        """Whether every receipt was accepted."""
        with Site(self.kiosk) as kiosk:
            transfers = kiosk.sync(self.stick, full=full)
        self.check_kiosk()
        self.truth.stick = dict.fromkeys(self.doors, self.truth.kiosk)
        return all(transfers)

    def sync_gate(self, door: str) -> str:
        """The update's outcome, or why it was refused."""
        with Site(self.root / door) as gate:
            update = gate.sync(self.stick)[0]
        if update:
            self.truth.gates[door] = self.updated(door)
        self.check_gate(door)
        return update.reason or update.outcome

    def updated(self, door: str) -> Model:
        """The gate, once it has applied what is on the stick."""
        sent = self.truth.stick[door]
        return replace(sent, people=sent.at(door)).revoke(self.truth.gates[door].revoked)

    def letter(self, door: str, kind: str) -> Path:
        return next(self.stick.glob(f"{door}.*.{kind}"))

    def waiting_update(self, door: str) -> bytes | None:
        """A gate deletes the update that it has applied."""
        return next(map(Path.read_bytes, self.stick.glob(f"{door}.*.update")), None)

    def converge(self) -> None:
        """Three rounds: one finds a gap, one brings back revocations, one hands them on."""
        held = frozenset().union(*(gate.revoked for gate in self.truth.gates.values()))
        narrower = [self._to_learn_from(gate) for gate in self.truth.gates.values()]
        for _ in range(3):
            self.sync_kiosk()
            outcomes = {self.sync_gate(door) for door in self.doors}
        require(self.sync_kiosk() and outcomes == {"applied"}, Broken.DIVERGED, f"{outcomes}")
        model = self.truth.kiosk
        require(not contents(model.people) & held, Broken.RETURNED, "a gate's revocation was lost")
        for groups in narrower:
            require(model.narrow(groups) == model, Broken.WIDENED, "a gate's narrowing was lost")
        with Site(self.kiosk) as kiosk:
            require(all(one.up_to_date for one in kiosk.gates()), Broken.DIVERGED, "one is behind")
        for door in self.doors:
            require(self.view(self.root / door) == model.at(door), Broken.DIVERGED, door)
            self.check_admission(door, model, most=40)
            self.check_whole(self.root / door)

    def _to_learn_from(self, gate: Model) -> Groups:
        """A kiosk knows what its latest restore has lost, and not what an earlier one did."""
        saved = max(self.truth.restored.regrouped.values(), default=0)
        later = gate.later_than(self.truth.kiosk)
        return {name: groups for name, groups in later.items() if gate.regrouped[name] > saved}

    def view(self, folder: Path) -> People:
        with Site(folder) as site:
            return {
                one.name: Record(self._code(site, one), frozenset(one.groups))
                for one in site.store.people()
            }

    def _code(self, site: Site, person: Person) -> int | None:
        """Which of their samples they are recognised by."""
        ids = site.store.credential_ids(person.id)
        require(len(ids) <= 1, Broken.RETURNED, f"{person.name} has two credentials")
        if not ids:
            return None
        digests = site.store.credential(ids[0])[1].digests.tobytes()
        if not self._codes.get(digests):
            theirs = (code for code, name in reversed(self.owners.items()) if name == person.name)
            found = (one for one in theirs if site.verify(sample(one), name=person.name).person)
            self._codes[digests] = next(found, None)
        return self._codes[digests]

    def check(self, folder: Path, *allowed: Model, exactly: bool = False) -> Model:
        """Which of the allowed states the site is in, less what it has learnt back."""
        seen = self.view(folder)
        for exact in allowed:
            model = exact if exactly else exact.narrow(self._narrowing(exact, seen))
            learnt = missing(model.people, seen) & self.truth.ever_revoked
            if seen == (model.people if exactly else without(model.people, learnt)):
                return (
                    model.revoke(learnt) if exactly else self._ruled(folder, model.revoke(learnt))
                )
        expected = allowed[-1].people
        broken = Broken.RETURNED if contents(seen) & allowed[-1].revoked else Broken.LOST
        if any(seen[name].groups - expected[name].groups for name in seen.keys() & expected):
            broken = Broken.WIDENED
        raise ViolationError(broken, f"{folder.name} differs: {seen.items() ^ expected.items()}")

    def _narrowing(self, model: Model, seen: People) -> Groups:
        """The narrowest that lost records make each person, without going below what is seen."""
        return {
            name: model.people[name].groups.intersection(
                *(groups for groups in self.truth.lost.get(name, ()) if groups >= seen[name].groups)
            )
            for name in seen.keys() & model.people
        }

    def _ruled(self, folder: Path, model: Model) -> Model:
        """The model, less the doors that the site has dropped because lost rules lack them."""
        if not self.truth.lost_doors:
            return model
        with Site(folder) as site:
            seen = {name: frozenset(one.doors or ()) for name, one in site.rules.groups.items()}
        doors = {}
        for group, own in model.doors.items():
            lost = (one for one in self.truth.lost_doors[group] if one >= seen[group])
            doors[group] = sorted(set(own).intersection(*lost))
        return replace(model, doors=doors)

    def check_kiosk(self) -> None:
        self.acknowledge(self.check(self.kiosk, self.truth.kiosk))

    def check_gate(self, door: str) -> None:
        self.truth.gates[door] = self.check(self.root / door, self.truth.gates[door])
        self.check_admission(door, self.truth.gates[door])

    def check_admission(self, door: str, model: Model, most: int = 1) -> None:
        """Present samples of people who may pass, and of the latest who may not."""
        allowed = {one.code: name for name, one in model.at(door).items() if one.code}
        others = [code for code in self.owners if code not in allowed][-40:]
        with Site(self.root / door) as gate:
            for codes in (others, list(allowed)):
                for code in self.chance.sample(codes, min(most, len(codes))):
                    verdict = gate.verify(sample(code))
                    admitted = verdict.person if verdict else None
                    broken = Broken.ADMITTED if admitted else Broken.LOST
                    require(admitted == allowed.get(code), broken, f"{door}, code {code}")

    def check_whole(self, folder: Path) -> None:
        with Site(folder) as site:
            faults = site.store.check()
        require(not faults, Broken.UNUSABLE, f"{folder.name}: {faults}")

    def save(self, image: Path) -> Truth:
        shutil.rmtree(image, ignore_errors=True)
        shutil.copytree(self.root, image)
        if isinstance(lock := present_lock(self.kiosk), StateLock):
            self._key_files[lock.file] = lock.open()
        return copy.deepcopy(self.truth)

    def put_back(self, image: Path, truth: Truth) -> None:
        shutil.rmtree(self.root)
        shutil.copytree(image, self.root)
        for path, content in self._key_files.items():
            write_private(path, content)
        self.truth = copy.deepcopy(truth)
