"""The campaign's four parts. Each has a world and a random stream of its own."""

from pathlib import Path
from random import Random

from benchmarks.faults import disk, flips
from benchmarks.faults.kills import Kills
from benchmarks.faults.mail import Mail
from benchmarks.faults.stand_ins import standing_in
from benchmarks.faults.tally import Tally
from benchmarks.faults.trials import run_trials

FEW_GATES, MANY_GATES = 2, 10


def run_part(part: str, count: int, seed: int, folder: Path) -> Tally:
    tally, chance = Tally(), Random(f"{part} {seed}")
    with standing_in():
        if part == "disk":
            with disk.small_disk(folder / "disk") as mounted:
                trials = disk.trials(count, tally, mounted=mounted)
                run_trials(trials, folder / "disk/world", FEW_GATES, chance, tally)
            return tally
        trials = {
            "kills": Kills(tally).trials(count),
            "flips": flips.trials(count, tally),
            "mail": Mail(tally).trials(count),
        }[part]
        gates = MANY_GATES if part == "mail" else FEW_GATES
        run_trials(trials, folder / "world", gates, chance, tally)
    return tally
