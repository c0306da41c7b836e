"""python -m benchmarks.fuzz [--seed N] [--cases N] [--first N] [TARGET...]"""

import argparse
import sys

from benchmarks.fuzz.harness import Caps, fuzz
from benchmarks.fuzz.targets import TARGETS
from hushgate_trainer.markdown import table

HEADER = "Target", "Cases", "Accepted", "Refused", "Faults", "Slowest case", "Peak memory"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fuzz")
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", type=int, help="for each target; each has its own default")
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    options, caps = parser.parse_args(), Caps()
    if unknown := set(options.targets) - TARGETS.keys():
        parser.error(f"{min(unknown)} is not one of {', '.join(TARGETS)}")
    if options.cases is not None and options.cases < 1:
        parser.error("--cases must be 1 or more")
    rows, reports = [], []
    for name in options.targets or TARGETS:
        target, cases = TARGETS[name]
        numbers = range(options.first, options.first + (options.cases or cases))
        tally = fuzz(target, options.seed, numbers, caps)
        counts = len(numbers), tally.accepted, tally.refused, sum(map(len, tally.faults.values()))
        rows.append((name, *counts, f"{tally.slowest:.2f} s", f"{tally.peak_mebibytes} MiB"))
        reports += [
            f"\n{name}, {len(found)}x: {fault}\n"
            f"  {parser.prog} --seed {options.seed} --first {found[0]} --cases 1 {name}"
            for fault, found in tally.faults.items()
        ]
    print(f"Seed {options.seed}. Caps: {caps.seconds:g} s of CPU a case, {caps.mebibytes} MiB.\n")
    print(table(HEADER, rows), *reports, sep="\n")
    return bool(reports)


if __name__ == "__main__":
    sys.exit(main())
