"""What encrypting the store adds to photo-to-decision, on a site of mostly synthetic people.

The baseline is the same site, reading a copy of its store that is plain and memory-mapped, as
format 1 was. The two take turns on each photo.
"""

import argparse
import sqlite3
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks import common, keep_key_files
from benchmarks.crowd import REAL, Population
from benchmarks.faces import EMBEDDERS, Protocol
from hushgate import Site
from hushgate.store.database import FORMAT
from hushgate.support.formats import PLAIN_FORMAT
from hushgate.support.sqlite import all_rows

PEOPLE = 10_000
TIMED_PHOTOS = 150
MAPPED_BYTES = 2**33
RESAMPLES = 2000
HEADER = ("Embedder", "Clock", "Plain", "Encrypted", "Added", "95% from", "to")


def write_plain_copy(site: Site, path: Path) -> None:
    with closing(sqlite3.connect(path)) as plain, site.store.transaction() as source:
        plain.executescript("PRAGMA journal_mode = OFF")
        for field in ("page_size", "application_id", "user_version"):
            plain.execute(f"PRAGMA {field} = {source.pragma(field)}")
        query = "SELECT type, name, sql FROM sqlite_schema WHERE sql NOT NULL"
        for kind, name, statement in all_rows(source, query):
            plain.execute(statement)
            if kind == "table":
                marks = ", ".join("?" for _ in plain.execute(f"PRAGMA table_info({name})"))
                rows = source.execute(f"SELECT * FROM {name}")
                plain.executemany(f"INSERT INTO {name} VALUES ({marks})", rows)
        plain.commit()


def read_from(site: Site, plain: Path) -> None:
    """Swap the store's connection, since no setting turns the cipher off."""
    site.matcher().warm_up()
    connection = FORMAT.connect(plain, site.key, PLAIN_FORMAT)
    connection.pragma("mmap_size", MAPPED_BYTES)
    # A gate that has run for a while has every page mapped.
    connection.execute("SELECT sum(length(slots)) FROM index_pages").fetchall()
    connection.execute("SELECT count(*) FROM credentials WHERE digests > x'00'").fetchall()
    assert str(plain.resolve()) in Path("/proc/self/maps").read_text()
    site.store.close()
    site.store._database._connection = connection


def timings(sites: Sequence[Site], photos: Sequence[Path]) -> NDArray[np.float64]:
    """Return milliseconds by clock (wall, CPU), photo and site. Each goes first in turn."""
    taken = np.zeros((2, len(photos), len(sites)))
    for number, photo in enumerate(photos):
        answers = set()
        for at in np.roll(range(len(sites)), number):
            wall, cpu = time.perf_counter(), time.process_time()
            answers.add(sites[at].verify(photo).person)
            taken[:, number, at] = time.perf_counter() - wall, time.process_time() - cpu
        assert len(answers) == 1
    return 1000 * taken


def figures(taken: NDArray[np.float64]) -> list[str]:
    """The two medians, and their ratio with an interval from resampling the photos."""
    plain, encrypted = np.median(taken, axis=0)
    again = np.median(np.random.default_rng(0).choice(taken, (RESAMPLES, len(taken))), axis=1)
    ratios = encrypted / plain, *np.quantile(again[:, 1] / again[:, 0], [0.025, 0.975])
    return [f"{plain:.1f} ms", f"{encrypted:.1f} ms", *(f"{one - 1:.1%}" for one in ratios)]


def measure(folder: Path, protocol: Protocol) -> NDArray[np.float64]:
    photos = [*list(protocol.probes)[::3][:TIMED_PHOTOS], *protocol.strangers[:TIMED_PHOTOS]]
    with (
        tempfile.TemporaryDirectory(dir=folder.parent) as scratch,
        Site(folder) as plain,
        Site(folder) as encrypted,
    ):
        write_plain_copy(encrypted, Path(scratch) / "plain.sqlite")
        read_from(plain, Path(scratch) / "plain.sqlite")
        encrypted.matcher().warm_up()
        taken = timings([plain, encrypted], photos)
        with plain.store.transaction() as connection:
            assert Path(connection.filename).name == "plain.sqlite"
    return taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=PEOPLE)
    parser.add_argument("--models", type=Path, metavar="DIR", help="a face model folder")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep and reuse the filled sites")
    options = parser.parse_args()
    if options.people < REAL:
        parser.error(f"people start at {REAL}")
    common.print_machine()
    if options.models:
        chosen = {options.models.name: options.models}
    else:
        chosen = {name: common.shared(place) for name, place in EMBEDDERS.items()}
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        keep_key_files(options.keep)
        (kept := options.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        for name, models in chosen.items():
            people = Population.of(models, options.people)
            with people.site(kept / models.name, options.people, 2) as site:
                folder = site.folder
            wall, cpu = measure(folder, people.protocol)
            rows += [[name, "Wall", *figures(wall)], [name, "CPU", *figures(cpu)]]
    print(f"Among {options.people:,} people, of whom all but {REAL:,} are synthetic.\n")
    common.print_table(HEADER, rows)


if __name__ == "__main__":
    main()
