"""The kiosk's work, done in a process of its own on the gate's site."""

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import TypeVar

from benchmarks.soak.population import DPI, FIRST_CARD, Member
from benchmarks.soak.record import Record
from hushgate import Site

T = TypeVar("T")

JOB_SECONDS = 300
PASSPHRASE = "a passphrase for the soak"


class Kiosk:
    """Each job opens the site afresh, as a command would, and is timed in its own process."""

    def __init__(self, site: Path, scratch: Path, record: Record) -> None:
        self._site, self._scratch, self._record = site, scratch, record
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))

    def pair(self) -> None:
        self._run(_pair, self._scratch)

    def import_roster(self, rows: int, last_day: str) -> list[Member]:
        """Add so many card holders, or change the last day of them all."""
        cards = {f"Member {row}": str(2 * FIRST_CARD + row) for row in range(rows)}
        lines = (f"{name},{card},yes,{last_day}\n" for name, card in cards.items())
        (file := self._scratch / "roster.csv").write_text(
            "name,card,card alone,expires\n" + "".join(lines)
        )
        ids = self._run(_import, file)
        return [Member(name, ids[name], card=card) for name, card in cards.items()]

    def enrol(self, member: Member) -> None:
        member.id = self._run(_enrol, member)

    def revoke(self, member: Member) -> None:
        person_id = self._run(_revoke, member.name)
        _, _, self._record.revoked[person_id] = self._record.jobs[-1]

    def sync(self) -> None:
        self._run(_sync, self._scratch)

    def back_up(self) -> None:
        self._run(_back_up, self._scratch / "backup")

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _run(self, job: Callable[..., T], argument: object) -> T:
        future = self._pool.submit(_timed, job, self._site, argument)
        result, start, end = future.result(JOB_SECONDS)
        self._record.jobs.append((job.__name__.strip("_").replace("_", " "), start, end))
        return result


def _timed(job: Callable[..., T], folder: Path, argument: object) -> tuple[T, float, float]:
    start = time.monotonic()
    with Site(folder) as site:
        return job(site, argument), start, time.monotonic()


def _pair(site: Site, scratch: Path) -> None:
    (stick := scratch / "stick").mkdir()
    site.invite("back", stick)
    site.pair(stick, Site.join(scratch / "paired gate", stick).code)
    with Site(scratch / "paired gate") as gate:
        gate.confirm_pairing(site.confirmation_code("back"))


def _import(site: Site, file: Path) -> dict[str, str]:
    if not (result := site.roster(file, add=True)):
        raise RuntimeError(f"The roster was refused: {result.faults[0]}")
    return {change.person: change.person_id for change in result.changes}


def _enrol(site: Site, member: Member) -> str:
    site.enroll(member.name, finger=member.enrol_from, dpi=DPI)
    return site.person(member.name).id


def _revoke(site: Site, name: str) -> str:
    return site.revoke(name).id


def _sync(site: Site, scratch: Path) -> None:
    with Site(scratch / "paired gate") as gate:
        if not all(site.sync(scratch / "stick") + gate.sync(scratch / "stick")):
            raise RuntimeError("An update or a receipt was refused.")


def _back_up(site: Site, file: Path) -> None:
    site.backup(file, PASSPHRASE, replace=True)
