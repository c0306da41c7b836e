"""Times `hushgate roster` on synthetic people, from the start of the process to its last event."""

import argparse
import csv
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from openpyxl import Workbook

from hushgate import Site

HEADER = ["Name", "Employee ID", "Starts", "Expires", "Card", "Card alone"]


def write_rosters(folder: Path, people: int) -> list[Path]:
    rows = [HEADER] + [
        [f"Member {n}", f"E{n}", "2030-01-01", f"2031-{n % 12 + 1:02}-28", str(10**6 + n), "yes"]
        for n in range(people)
    ]
    with open(folder / "roster.csv", "w", newline="") as file:
        csv.writer(file).writerows(rows)
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(folder / "roster.xlsx")
    return [folder / "roster.csv", folder / "roster.xlsx"]


def seconds_to_import(file: Path, people: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "site")
        Site.init(folder, modality="finger", walk_up=True).close()
        program = [sys.executable, "-c", "from hushgate.cli import main; main()"]
        command = [*program, "--site", str(folder), "roster", str(file), "--add"]
        began = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        seconds = time.perf_counter() - began
        with Site(folder) as site:
            logged = sum(event.reason in ("added", "changed") for event in site.events.read())
            if not logged == len(site.store.people()) == people:
                sys.exit(f"Only {logged} of {people} people were stored and logged.")
        return seconds


def seconds_to_suspend(file: Path, delay: float) -> float:
    """Time one suspension, `delay` seconds after another process has begun the import."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        Site.init(Path(scratch, "site"), modality="finger", walk_up=True) as site,
    ):
        site.add_person("Leaver")
        command = [sys.executable, "-m", "hushgate", "--site", str(site.folder), "roster"]
        with subprocess.Popen([*command, str(file), "--add"], stdout=subprocess.DEVNULL) as run:
            time.sleep(delay)
            began = time.perf_counter()
            site.suspend("Leaver")
            seconds = time.perf_counter() - began
        if run.returncode or not site.person("Leaver").suspended:
            sys.exit("The import failed, or undid the suspension.")
        return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--suspend", action="store_true", help="Time suspensions meanwhile.")
    options = parser.parse_args()
    print("| File | Median | Slowest | Load average |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        for file in write_rosters(Path(scratch), options.people):
            times = [seconds_to_import(file, options.people) for _ in range(options.runs)]
            median, load = statistics.median(times), os.getloadavg()[0]
            print(f"| {file.suffix} | {median:.1f} s | {max(times):.1f} s | {load:.1f} |")
            if options.suspend:
                waits = [seconds_to_suspend(file, median * step / 8) for step in range(1, 8)]
                print("Suspensions:", ", ".join(f"{one:.2f} s" for one in waits))
                break


if __name__ == "__main__":
    main()
