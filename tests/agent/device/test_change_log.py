from datetime import date
from pathlib import Path

import pytest

from hushgate import Site, SiteError
from hushgate.device import change_log
from hushgate.site.roster import importing as roster_import


def changes(folder, reason):
    with Site(folder) as site:
        assert site.check_log()
        return [one.person_id for one in site.events.read() if one.reason == reason]


def interrupt(monkeypatch, owner, name, at):
    real, calls = getattr(owner, name), iter(range(99))

    def interrupted(*arguments, **options):
        if next(calls) == at:
            raise KeyboardInterrupt
        return real(*arguments, **options)

    monkeypatch.setattr(owner, name, interrupted)


@pytest.mark.parametrize("at", [0, 1, 2])
@pytest.mark.parametrize("step", ["saving", "logging", "noting that it is logged"])
def test_an_interrupted_roster_has_one_event_for_each_change(kiosk, monkeypatch, step, at):
    monkeypatch.setattr(change_log, "BATCH_EVENTS", 4)
    monkeypatch.setattr(roster_import, "PROGRESS_PEOPLE", 4)
    Path("r.csv").write_text("name,card\n" + "".join(f"p{n},{n + 1}\n" for n in range(10)))
    owner, name = {
        "saving": (kiosk.store, "save_people"),
        "logging": (kiosk.events, "append_all"),
        "noting that it is logged": (kiosk.store.documents, "delete"),
    }[step]
    interrupt(monkeypatch, owner, name, at)
    with pytest.raises(KeyboardInterrupt):
        kiosk.roster("r.csv", add=True)
    changed = [one.id for one in kiosk.store.people() if one.card]
    assert changes(kiosk.folder, "added") == changed
    assert len(changed) == (0 if step == "saving" else 10)


def test_an_interrupted_purge_too(kiosk, monkeypatch):
    ids = [kiosk.set_person(name, expires=date(2020, 1, 1)).id for name in ("Ana", "Bo")]
    kiosk.device.clock.set_wall_clock_off(days=31)
    interrupt(monkeypatch, kiosk.events, "append_all", 0)
    with pytest.raises(KeyboardInterrupt):
        kiosk.purge(clock_is_right=True)
    assert (changes(kiosk.folder, "purged"), kiosk.list()) == (ids, [])


def test_a_revocation_is_made_on_a_broken_log_and_logged_once_that_is_mended(kiosk):
    person = kiosk.person("Bo")
    kiosk.events.path.write_bytes(b"not a log")
    with pytest.raises(SiteError, match="not logged yet"):
        kiosk.revoke("Bo")
    kiosk.events.path.unlink()
    assert changes(kiosk.folder, "revoked") == [person.id]
