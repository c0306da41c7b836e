"""Makes a site from a backup. It is built aside, and site.toml is the last file to move in."""

import dataclasses
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import cast
from zoneinfo import available_timezones

from msgspec import structs

from hushgate.backup.format import BackupItem, KeyItem, SettingsItem, StoreSummary, read_backup
from hushgate.backup.replay import Replay
from hushgate.config.site import editing_settings, read_settings
from hushgate.crypto.custody import Choice, Passphrase
from hushgate.crypto.custody.holders import HOLDERS_FILE
from hushgate.crypto.custody.key_file_locks import StateLock
from hushgate.crypto.custody.key_files import CREDENTIAL_FILE, SEALED_FILE
from hushgate.crypto.custody.move import PLAIN_FILES, keep_new_key
from hushgate.crypto.custody.passphrase import ask
from hushgate.crypto.custody.sealed import present_lock
from hushgate.crypto.keys import SiteKey
from hushgate.device.change_log import ChangeLog
from hushgate.device.rewriting import finish_swap, update_settings
from hushgate.device.set_aside import DATA_FILES, cover, key_of, set_aside_in
from hushgate.device.state import StateFile
from hushgate.door_control.state import keep_lockdowns
from hushgate.errors import RefusedError, UsageError
from hushgate.events import EventLog, exchange
from hushgate.events.exchange import ChainPart
from hushgate.store import Store
from hushgate.store.revocations import LABEL, Revocation
from hushgate.support.clock import Clock
from hushgate.support.files import (
    PRIVATE_FOLDER,
    held_alone,
    locked_folder,
    sync_to_disk,
    write_private,
    writing,
)
from hushgate.support.formats import FORMAT
from hushgate.support.paths import (
    GATE_LOCK_FILE,
    LAST_GOOD_FILE,
    REPLACED,
    RESTORING_FOLDER,
    SETTINGS_FILE,
    STORE_FILE,
)
from hushgate.support.zones import system_zone_name
from hushgate.sync.access_records import LOST_AFTER, LOST_UNTIL, MIN_SKIP
from hushgate.sync.changes import apply_person, apply_revocation
from hushgate.sync.envelope import altered
from hushgate.sync.gates import paired_gates, save_gate, unpair
from hushgate.sync.items import FilePart, PersonItem, Revoked
from hushgate.sync.model_files import MODELS, append_part, move_in

# site.toml is first to go and last to come, so a half-moved site never opens.
SITE_FILES = (
    SETTINGS_FILE,
    LAST_GOOD_FILE,
    *PLAIN_FILES,
    SEALED_FILE,
    CREDENTIAL_FILE,
    *DATA_FILES,
)


@dataclass(frozen=True)
class Restoration:
    """What was restored. `revocations` counts those after the backup that were applied again."""

    taken: datetime
    people: int
    gates: int
    revocations: int
    replaced: str | None  # The folder that holds the site that was there.
    recovery_code: str | None = field(repr=False)
    notes: tuple[str, ...]
    # How many people's access was narrowed again, the doors whose gates are paired again, and
    # in words what may have been undone.
    narrowed: int = 0
    paired: tuple[str, ...] = ()
    may_be_lost: tuple[str, ...] = ()
    # A line for each setting that is now not as in the backup, or not as it was later.
    settings: tuple[str, ...] = ()


@dataclass(frozen=True)
class OpenBackup:
    taken: datetime
    items: Iterator[BackupItem]
    passphrase: str = field(repr=False)


@contextmanager
def opening_backup(
    path: Path, folder: Path, passphrase: Passphrase, *, replace: bool
) -> Iterator[OpenBackup]:
    """Yield the backup, with `folder` locked and an empty staging folder inside it."""
    if not path.is_file():
        raise UsageError("bad_path", f"There is no file {path}.", "Name what `backup` wrote.")
    finish_swap(folder)
    _check_free(folder, replace=replace)
    secret, staging = ask(passphrase), folder / RESTORING_FOLDER
    try:
        with writing(folder), path.open("rb") as file:
            backup = read_backup(file, secret)
            with (
                locked_folder(folder),
                held_alone(folder / GATE_LOCK_FILE, "A gate is running here."),
            ):
                _check_free(folder, replace=replace)
                shutil.rmtree(staging, ignore_errors=True)
                staging.mkdir(PRIVATE_FOLDER)
                try:
                    yield OpenBackup(*backup, secret)
                finally:
                    if isinstance(unused := present_lock(staging), StateLock):
                        unused.discard()
                    shutil.rmtree(staging, ignore_errors=True)
    except RefusedError as error:
        if error.reason == "site_exists":
            raise
        problem = f"{path} was not restored. {error.problem}"
        raise RefusedError(error.reason, problem, error.hint) from None


def _check_free(folder: Path, *, replace: bool) -> None:
    if not replace and any(os.path.lexists(folder / name) for name in SITE_FILES):
        hint = "Replace it, which sets it aside, or choose another folder."
        raise RefusedError("site_exists", f"There is a site in {folder}.", hint)


def restore(
    backup: OpenBackup,
    folder: Path,
    revocations_from: Sequence[Path],
    show_code: Callable[[str], None],
    trust_gate: Callable[[str], bool],
    clock: Clock,
    custody: Choice | None = None,
) -> Restoration:
    if not isinstance(key_item := next(backup.items, None), KeyItem):
        raise altered()
    staging, key = folder / RESTORING_FOLDER, SiteKey(key_item.site_key)
    Store.create(staging / STORE_FILE, key)
    with closing(Store(staging / STORE_FILE, key)) as store:
        log = EventLog(staging, key, clock=clock)
        zone = _unpack(backup.items, staging, store, log).system_zone
        _skip_lost_sequences(store, backup.taken, clock.now())
        is_migrated = read_settings(staging).format != FORMAT
        update_settings(staging, key)
        zone_notes = _keep_zone(staging, zone)
        replay = Replay(staging, store, log, backup.passphrase)
        # First, since its key opens the rest. Reading it also undoes a write that was cut short,
        # before its journal is moved.
        replay.take_from_site(folder)
        for earlier in set_aside_in(folder):
            replay.take_from_site(earlier, backup.taken)
        for place in revocations_from:
            replay.take_from(place)
        if is_migrated and not store.can_be_undone_by_theft():
            with editing_settings(staging) as document:  # Whoever needed it has been revoked.
                document.pop("walk_up", None)
        with ChangeLog(store, log, clock).changing() as note:
            for gate in paired_gates(store):
                if not trust_gate(gate.door):
                    unpair(store, gate, clock.whole_seconds(), stolen=True)
                    note("unpaired_stolen", door=gate.door)
            for person_id in sorted(replay.narrowed):
                note("narrowing_reapplied", person_id)
            note("restored")
        # The passphrase stands in for a stronger custodian, which may not be here.
        lock = present_lock(folder)  # The site may have been sealed after the backup.
        was_sealed = key_item.was_sealed or (lock and not isinstance(lock, StateLock))
        stand_in = Choice("passphrase", backup.passphrase, stands_in=True)
        choice = custody or (stand_in if was_sealed else Choice("state"))
        code = keep_new_key(folder, key, choice, show_code, staging)
        for models in (staging / MODELS).glob("*"):
            move_in(models, folder)
        with _set_aside(folder, clock.now()) as aside:
            if aside:  # Someone may have been revoked in the last moments.
                replay.take_from_site(aside)
            write_private(staging / LAST_GOOD_FILE, (staging / SETTINGS_FILE).read_bytes())
            doors = tuple(gate.door for gate in paired_gates(store))
            restoration = Restoration(
                backup.taken,
                len(store.person_ids()),
                len(doors),
                replay.revocations,
                str(aside) if aside else None,
                code,
                (*zone_notes, *replay.notes),
                len(replay.narrowed),
                doors,
                replay.may_be_lost(),
                replay.differences(),
            )
            store.close()
            _move_site(staging, folder, reversed(SITE_FILES))
    # A site whose key was rotated after the backup has wrapped the earlier ones under its own.
    replaced_key = aside and key_of(aside, [key])
    notes = cover(folder, key, [replaced_key] if replaced_key else [])
    return dataclasses.replace(restoration, notes=(*restoration.notes, *notes))


def _skip_lost_sequences(store: Store, taken: datetime, now: datetime) -> None:
    """Gates may hold updates from after the backup, so number the next ones above them all."""
    last = store.counter("sequence")
    store.raise_counter(LOST_AFTER, store.counter(LOST_AFTER) or last)
    # The clock may be behind the one by which an earlier restore skipped.
    skip = max(int(abs(now - taken).total_seconds() * 10**6), MIN_SKIP)
    store.raise_counter("sequence", max(int(now.timestamp() * 10**6), last + skip))
    store.raise_counter(LOST_UNTIL, store.counter("sequence"))


def _unpack(
    items: Iterator[BackupItem], staging: Path, store: Store, log: EventLog
) -> SettingsItem:
    own, summary, settings = store.identity.public, None, None
    with store.many_changes():
        for kind, run in groupby(items, type):
            if kind is ChainPart:  # In one transaction, which is much quicker.
                exchange.adopt(log, cast(Iterator[ChainPart], run))
                continue
            for item in run:
                match item:
                    case PersonItem():
                        apply_person(store, item)
                        for gate_id, sequence in item.deliveries.items():
                            store.deliveries.note(item.person.id, gate_id, sequence)
                    case Revoked() if one := own.open(item.signed, LABEL, Revocation):
                        apply_revocation(store, item.signed, one, one.sequence)
                    case FilePart():
                        append_part(staging / MODELS, item)
                    case StoreSummary():
                        summary = item
                    case SettingsItem():
                        settings = item
                    case _:
                        raise altered()
        if not (summary and settings and summary.people == len(store.person_ids())):
            raise altered()
        store.set_hashing_keys(summary.hashing_keys)
        for name, value in summary.counters.items():
            store.raise_counter(name, value)
        keep_lockdowns(store, summary.lockdown, summary.orders)
        for gate in summary.gates:
            gate.confirmed, gate.issued, gate.is_unheard = 0, {}, True
            save_gate(store, gate)
    StateFile(staging, log.key).write(structs.replace(settings.state, restarts_grace=True))
    write_private(staging / SETTINGS_FILE, settings.settings.encode())
    return settings


def _keep_zone(staging: Path, zone: str | None) -> list[str]:
    """Hours and ends must not shift because this machine has another time zone than the last."""
    is_same = read_settings(staging).rules.timezone or zone == system_zone_name()
    if is_same or zone not in available_timezones():
        return []
    with editing_settings(staging) as document:
        document.setdefault("rules", {})["timezone"] = zone
    return [f"The backup was made in {zone}, which is not this machine's zone. The rules keep it."]


@contextmanager
def _set_aside(folder: Path, now: datetime) -> Iterator[Path | None]:
    """Yield the folder that the site was moved to. If the block fails, the site is put back."""
    aside, is_moved = None, False
    if any(os.path.lexists(folder / name) for name in SITE_FILES):
        aside = Path(tempfile.mkdtemp(prefix=f"{REPLACED}{now:%Y-%m-%d}-", dir=folder))
    try:
        if aside:
            _move_site(folder, aside, SITE_FILES)
        is_moved = True
        yield aside
    except BaseException:
        for name in SITE_FILES if is_moved else ():
            (folder / name).unlink(missing_ok=True)
        if aside:
            _move_site(aside, folder, reversed(SITE_FILES))
            (aside / HOLDERS_FILE).unlink(missing_ok=True)  # Reading the key there made it.
            aside.rmdir()
        raise


def _move_site(source: Path, target: Path, names: Iterable[str]) -> None:
    for name in names:
        if os.path.lexists(source / name):
            (source / name).rename(target / name)
            for changed in (target, source):
                sync_to_disk(changed)
