"""Drives a kiosk and two gates through a seeded series of edits and accidents.

The model is only a record of what operators asked for, and of which machine has heard it. After
each step, the real machines are held to two rules:

1. Nobody gets in whom a surviving machine knows to be shut out, once it has been heard.
2. Nobody is erased sooner than the grace period after an operator could see it coming.

Doors that stayed shut would pass both, so someone whom no step touches must also still get in.
"""

import io
import itertools
import random
import shutil
from collections import defaultdict
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

from hushgate import HushgateError, RefusedError, Site
from hushgate.sync import gate_end, kiosk_end
from hushgate.sync.messages import claimed_header
from tests import fleet
from tests.accidents.machines import Bar, Gate, MachineClock, TrueTime, Update

HOUR, DAY = timedelta(hours=1), timedelta(1)
# The defaults, as the manual gives them.
GRACE, MAX_SILENCE, MAX_PURGE_GAP = 30 * DAY, 30 * DAY, 4 * DAY
OPEN_HOURS = range(8, 20)
HOURS = [f"daily {OPEN_HOURS.start:02}:00-{OPEN_HOURS.stop}:00"]
RULES = {
    "timezone": "UTC",
    "groups": {
        "staff": {"doors": ["front", "lab"]},
        "temps": {"doors": ["front", "lab"]},
        "lobby": {"doors": ["front"]},
        "days": {"doors": ["front", "lab"], "hours": HOURS},
    },
    "doors": {"front": {"open_hours": HOURS}},
}
# Each name, with their group and how HR writes them.
PEOPLE = {
    "Renée Muñoz": ("staff", "RENEE MUNOZ"),
    "Liam Dorr": ("staff", "Liam J. Dorr"),
    "Orla Finch": ("staff", "Orla Finch"),
    "Łucja Søren": ("temps", "LUCJA SOREN"),
    "Imre Vale": ("temps", "Imre Vale"),
}
BYSTANDER = "Bo Wu"
GROUPS = {name: group for name, (group, _) in PEOPLE.items()} | {BYSTANDER: "days"}
CARDS = {name: str(card) for card, name in enumerate(GROUPS, 7300)}
CLOCK_ERRORS = (-400 * DAY, -12 * HOUR, 12 * HOUR, 400 * DAY)

# The steps that a walk draws from. A narrow theme reaches its own rare sequences much sooner.
THEMES = defaultdict(list)


def step(weight, *themes):
    def register(method):
        for theme in ("everything", *themes):
            THEMES[theme] += [method] * weight
        return method

    return register


class Broken(AssertionError):
    def __init__(self, rule, problem):
        super().__init__(f"{rule}: {problem}")
        self.rule = rule


def walk(folder, theme, seed, steps):
    """Raises Broken, with a note that lists the steps which led there."""
    with ExitStack() as stack:
        world = World(folder, random.Random(seed), stack)
        try:
            for _ in range(steps):
                world.true.now += timedelta(seconds=5)
                chosen = world.random.choice(THEMES[theme])
                world.story.append(f"{world.now - world.began} {chosen.__name__}")
                chosen(world)
                world.check()
        except Exception as error:
            error.add_note("\n".join([f"The walk {theme}, seed {seed}:", *world.story]))
            raise


class World:
    def __init__(self, folder, random, stack):
        self.folder, self.random, self.story = folder, random, []
        # Pairing reads the real clock, so the walk starts after it.
        self.began = datetime.now(UTC).replace(hour=9, minute=30, second=0, microsecond=0) + DAY
        self.true = TrueTime(self.began)
        self.clock = MachineClock(self.true)
        self.numbers = itertools.count()
        self.bars = set()  # All that no operator has lifted.
        self.at_kiosk = set()
        self.backups = []  # Each file, with what the kiosk knew.
        self.warnings = {name: {} for name in GROUPS}  # By cause, when an erasure came in sight.
        self.ever_warned, self.erased = set(), set()
        self.gates = []
        self._open(stack)

    def _open(self, stack):
        with Site.init(self.folder / "kiosk", modality="finger", walk_up=True) as kiosk:
            fleet.set_tables(kiosk, rules=RULES)
            for name, group in GROUPS.items():
                kiosk.set_person(name, add=True, card=CARDS[name], card_alone=True, groups=[group])
            for door in ("front", "lab"):
                with fleet.pair(kiosk, door, self.folder / door, sync=False) as paired:
                    clock = MachineClock(self.true)
                site = stack.enter_context(Site(paired.folder, clock=clock))
                self.gates.append(Gate(door, site, clock, self.folder / door))
        self.kiosk = Site(kiosk.folder, clock=self.clock)
        stack.callback(lambda: self.kiosk.close())
        self.kiosk.purge()
        for gate in self.gates:
            self._meet(gate)
        self.back_up()

    @property
    def now(self):
        return self.true.now

    def choose(self, *options):
        chosen = self.random.choice(options)
        self.story[-1:] = [f"{line}, {getattr(chosen, 'door', chosen)}" for line in self.story[-1:]]
        return chosen

    def someone(self, group=None):
        present = {one.name for one in self.kiosk.store.people() if not one.offboarded}
        names = [name for name in PEOPLE if name in present and group in (None, GROUPS[name])]
        return self.choose(*names) if names else None

    # The model

    def bar(self, whom, kind, door=None, start=None):
        bar = Bar(next(self.numbers), whom, kind, door, start)
        self.bars.add(bar)
        self.at_kiosk.add(bar)

    def lift(self, whom, kind):
        self.bars -= {one for one in self.bars if (one.whom, one.kind) == (whom, kind)}

    def warn(self, name, cause, after=timedelta(0)):
        self.warnings[name].setdefault(cause, self.now + max(after, timedelta(0)))
        self.ever_warned.add(name)

    def check(self):
        for gate in self.gates:
            gate.site.device.time.save()  # As a running gate does.
            self._check_door(gate)
        self._check_erasures()

    def _check_door(self, gate):
        uptime = self.now - gate.held_since
        known = min(self.now, max(gate.clock.now(), gate.held.vouched + uptime))
        # A gate that has been silent for too long answers for what it has not heard, too.
        heard = gate.bars | self.at_kiosk if uptime > MAX_SILENCE else gate.bars
        for bar in sorted(heard & self.bars, key=lambda one: one.number):
            if bar.door in (None, gate.door) and (bar.start or known) <= known:
                for name, group in GROUPS.items():
                    if bar.whom in (name, group) and gate.admits(CARDS[name]):
                        raise Broken("admitted", f"{name} at {gate.door}, despite {bar}")
        is_night = gate.knows_the_hour and self.now.hour not in OPEN_HOURS
        if is_night and (gate.admits(CARDS[BYSTANDER]) or gate.stands_open()):
            raise Broken("admitted", f"at {gate.door}, at night")

    def _check_erasures(self):
        present = {one.name for one in self.kiosk.store.people()}
        for name in sorted(GROUPS.keys() - present - self.erased):
            if not any(seen + GRACE <= self.now for seen in self.warnings[name].values()):
                raise Broken("erased", f"{name}, in sight since {self.warnings[name]}")
            self.erased.add(name)
            self.bar(name, "erased")

    # Edits

    @step(4, "clocks", "restores")
    def shut_out(self):
        """One time in three, site.toml has a typo until a gate has been told."""
        if not (name := self.someone()):
            return
        how = self.choose("suspend", "suspend", "suspend", "offboard", "revoke")
        path = self.kiosk.folder / "site.toml"
        good, has_typo = path.read_text(), self.choose("", "", "typo")
        if has_typo:
            path.write_text(f"{good}\n[rules")
        try:
            getattr(self.kiosk, how)(name)
        except HushgateError as error:
            raise Broken("admitted", f"{name} could not be shut out: {error}") from error
        self.bar(name, how)
        if how == "offboard":
            self.warn(name, how)
        elif how == "revoke":
            self.erased.add(name)
        if has_typo:
            self.send_stick()
            path.write_text(good)

    @step(2, "restores")
    def resume(self):
        if name := self.someone():
            self.kiosk.resume(name)
            self.lift(name, "suspend")
            self.warnings[name].pop("left", None)

    @step(5, "clocks", "erasure", "restores")
    def set_end(self):
        if not (name := self.someone()):
            return
        ahead = self.choose(None, None, "12/31/99", -6 * HOUR, 2 * HOUR, 2 * HOUR, 10 * DAY)
        before = self.kiosk.person(name).local_end
        if isinstance(ahead, str):
            assert self.kiosk.roster(f"Name,Expires\n{name},{ahead}\n".encode())
            end = datetime(2000, 1, 1, tzinfo=UTC)
        else:
            end = ahead and self.now + ahead
            self.kiosk.set_person(name, expires=end)
        if self.kiosk.person(name).local_end != before:
            self.warnings[name].pop("end", None)
        self.lift(name, "end")
        if end:
            self.bar(name, "end", start=end)
            self.warn(name, "end", after=end - max(self.now, self.clock.now()))

    @step(2, "restores")
    def move(self):
        if name := self.someone("staff"):
            group = self.choose("lobby", "staff")
            self.kiosk.set_person(name, groups=[group])
            if group == "lobby":
                self.bar(name, "group", "lab")
            else:
                self.lift(name, "group")

    @step(4, "restores")
    def edit_something_else(self):
        if name := self.someone():
            self.kiosk.set_person(name, employee_id=f"E{next(self.numbers)}")

    @step(2, "restores")
    def edit_rules(self):
        doors = self.choose(["front"], ["front", "lab"])
        self.kiosk.set_group("temps", doors=doors)
        if "lab" in doors:
            self.lift("temps", "rules")
        else:
            self.bar("temps", "rules", "lab")

    @step(2, "restores")
    def import_leaver(self):
        """A row that is refused must name them, and the operator then corrects it."""
        if not (name := self.someone()):
            return
        status = self.choose("inactive", "terminated")
        for written in (PEOPLE[name][1], name):
            result = self.kiosk.roster(f"Name,Status\n{written},{status}\n".encode(), add=True)
            if result or name not in result.faults[0].message:
                break
        self.bar(name, "suspend")
        if status == "terminated":
            self.warn(name, "left")

    # Syncs

    def _written(self):
        return Update(frozenset(self.at_kiosk), min(self.now, self.clock.now()))

    def _received(self, gate, update):
        gate.bars |= update.bars
        gate.held, gate.held_since, gate.knows_the_hour = update, self.now, False

    def _write_stick(self, gate):
        self.kiosk.sync(gate.stick, doors=[gate.door])
        gate.on_stick = self._written()

    def _read_stick(self, gate):
        if gate.site.sync(gate.stick)[0].outcome == "applied" and gate.on_stick:
            self._received(gate, gate.on_stick)
        gate.on_stick = None

    def _meet(self, gate):
        """Carry the stick to and fro. Each end must then know all that the other does."""
        for _ in range(3):
            self._write_stick(gate)
            self._read_stick(gate)
        self.at_kiosk |= gate.bars
        self._received(gate, self._written())
        gate.knows_the_hour = not self.clock.error
        is_due_in = gate.knows_the_hour and not gate.clock.error and self.now.hour in OPEN_HOURS
        if is_due_in and not gate.admits(CARDS[BYSTANDER]):
            raise Broken("locked out", f"{BYSTANDER} at {gate.door}")

    @step(5, "clocks", "restores")
    def meet(self):
        self._meet(self.choose(*self.gates))

    @step(4, "clocks", "restores")
    def send_stick(self):
        self._write_stick(gate := self.choose(*self.gates))
        self._read_stick(gate)

    @step(1, "clocks")
    def leave_stick_in_a_drawer(self):
        self._write_stick(self.choose(*self.gates))

    @step(1, "clocks")
    def find_stick(self):
        self._read_stick(self.choose(*self.gates))

    @step(2, "clocks")
    def ask_as_through_the_broker(self):
        """The update answers a receipt that has just been written, so its time is exact."""
        gate = self.choose(*self.gates)
        receipt = fleet.receipt_of(gate.site)
        try:
            kiosk_end.read_receipt(self.kiosk.device, receipt)
            update = io.BytesIO(fleet.update_for(self.kiosk, gate.site))
            gate_end.apply_update(gate.site.device, update, {claimed_header(receipt)[1].nonce})
        except RefusedError:  # It has yet to hear of a new key, or it needs everything.
            return
        self._received(gate, self._written())
        gate.knows_the_hour = not self.clock.error

    # Time

    @step(4, "clocks")
    def wait(self):
        self.true.now += self.choose(3 * HOUR, 12 * HOUR, 12 * HOUR)

    @step(3, "erasure")
    def purge(self):
        self.kiosk.purge()

    @step(2, "clocks", "erasure")
    def let_weeks_pass(self):
        days, between_purges = self.choose((6, 6), (16, 4), (16, 4), (36, 4), (45, 45))
        for _ in range(days // between_purges):
            self.true.now += between_purges * DAY
            self.kiosk.purge()
            self._check_erasures()

    def _set_clock(self, clock):
        clock.error = timedelta(0) if clock.error else self.choose(*CLOCK_ERRORS)

    @step(6, "clocks")
    def set_a_gates_clock(self):
        gate = self.choose(*self.gates)
        self._set_clock(gate.clock)
        gate.knows_the_hour = False
        if self.choose("running", "at a restart") != "running":
            gate.clock.restart()

    @step(3, "erasure")
    def set_the_kiosks_clock(self):
        before = self.clock.error
        self._set_clock(self.clock)
        if (jump := self.clock.error - before) > timedelta(0):
            # It shows coming ends as past. A short jump cannot be told from a night's sleep.
            unseen = jump if jump <= MAX_PURGE_GAP else timedelta(0)
            for causes in self.warnings.values():
                for cause, seen in causes.items():
                    causes[cause] = min(seen, self.now) - unseen

    # Backups and keys

    @step(2, "erasure", "restores")
    def back_up(self):
        file = self.folder / f"{next(self.numbers)}.backup"
        self.kiosk.backup(file, fleet.PASSPHRASE)
        self.backups.append((file, set(self.at_kiosk)))

    @step(3, "erasure", "restores")
    def restore(self):
        file, known = self.backups[self.choose(-1, -1, 0, len(self.backups) // 2)]
        self.kiosk.close()
        if self.choose("over the site", "after a fire") == "after a fire":
            shutil.rmtree(self.kiosk.folder)
            self.at_kiosk = set(known)
        Site.restore(file, self.kiosk.folder, fleet.PASSPHRASE, replace=True, clock=self.clock)
        self.kiosk = Site(self.kiosk.folder, clock=self.clock)
        # It may bring back an end that was corrected, and nobody has seen that coming.
        self.warnings = {name: {} for name in GROUPS}
        for name in self.ever_warned:
            self.warn(name, "restore")

    @step(2, "restores")
    def rotate(self):
        try:
            self.kiosk.rotate_key()
        except RefusedError as error:
            if error.reason != "gates_unheard":
                raise
            return
        self.backups.clear()  # Gates no longer follow the key that those hold.
        self.back_up()
