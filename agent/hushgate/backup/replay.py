"""Finds what was revoked or narrowed after a backup, and applies it again."""

from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from hushgate.config.narrowing import differences, narrow_settings
from hushgate.config.site import Settings, read_settings
from hushgate.crypto.custody import read_key
from hushgate.crypto.custody.wrapped import is_wrapped
from hushgate.crypto.identity import PrivateKeys, Signed
from hushgate.device import link
from hushgate.device.last_good import last_good
from hushgate.device.set_aside import key_of
from hushgate.door_control.state import keep_lockdowns_of
from hushgate.errors import HushgateError, SiteError, UsageError
from hushgate.events import Event, EventLog, exchange
from hushgate.store import Store
from hushgate.store.revocations import LABEL
from hushgate.store.salvage import Salvage
from hushgate.support.paths import SETTINGS_FILE, STORE_FILE
from hushgate.sync import access_records, messages, rule_records
from hushgate.sync.access_records import HELD, AccessRecord
from hushgate.sync.folder_transport import files_of
from hushgate.sync.gates import own_revocations, paired_gates, reapply
from hushgate.sync.items import (
    Opening,
    PersonItem,
    Receipt,
    ReceiptItem,
    Revoked,
    UpdateItem,
    Withdrawal,
)

ERASURES = ("revoked", "purged")
# These events may have narrowed someone's access, but do not say how.
CHANGES = ("changed", "enrolled")
MAX_NAMED = 20


class Replay:
    """Applies only what the kiosk signed or kept in its own folder, and it only takes away."""

    def __init__(self, staging: Path, store: Store, log: EventLog, passphrase: str) -> None:
        self._staging, self._store, self._log, self._key = staging, store, log, log.key
        self._keys = [self._key]  # The site's may have been rotated after the backup.
        self._backed_up_settings = read_settings(staging)
        self._later_settings: Settings | None = None
        rule_records.note_restored(store, self._backed_up_settings.rules)
        self._passphrase = passphrase  # The backup's, which often seals the site too.
        self._gates = {gate.keys.id: gate for gate in paired_gates(store)}
        # By device, the last event that the backup itself has.
        self._backed_up = exchange.last_numbers(log)
        self._later: list[Event] = []
        self._has_read_kiosk = False
        self.revocations = 0
        self.narrowed: set[str] = set()
        self.notes: list[str] = []

    def take_from(self, place: Path) -> None:
        """Read a kiosk's or a gate's folder, an update or a receipt, or a folder of those."""
        files = [place]
        if not place.is_file():
            files = files_of(place, "update") + files_of(place, "receipt")
            if not files and not (place / STORE_FILE).exists():
                problem = f"{place} holds no site, update or receipt."
                raise UsageError(
                    "bad_path", problem, "Check where the revocations are to come from."
                )
            self.take_from_site(place)
        for path in files:
            self._take_from_message(path)

    def take_from_site(self, folder: Path, since: datetime | None = None) -> None:
        """If the store is lost, a site.toml that was last written before `since` is left out."""
        is_later = self._take_from_store(folder) if (folder / STORE_FILE).exists() else None
        if (path := folder / SETTINGS_FILE).exists():
            if is_later is None:
                is_later = not since or path.stat().st_mtime >= since.timestamp()
            if is_later:
                self._take_settings(folder)
        exchange.adopt(self._log, self._chains_in(folder))
        self._later = list(self._later_admin_events())
        # The log may have outlived the store.
        with self._store.many_changes():
            for event in self._later_changes(ERASURES):
                if person := self._store.person_with_id(event.person_id or ""):
                    self._store.erase_person(person, event.time)
                    self.revocations += 1

    def may_be_lost(self) -> tuple[str, ...]:
        """Say in words what the restore may have undone."""
        lines = ["Enrolments, new cards and codes, and wider rules since the backup are lost."]
        if not self._later_settings:
            lines.append(
                "No later site.toml could be read. Check the settings: they are the backup's, and "
                "gates pass back only their rules."
            )
        if not self._has_read_kiosk:
            lines.append(
                "The later site could not be read. Whoever was revoked, expired, moved or given a "
                "new card or code since then has their old access, until a gate says otherwise."
            )
            ids = {event.person_id or "" for event in self._later_changes(CHANGES)}
            names = sorted(one.name for one in map(self._store.person_with_id, ids) if one)
            more = f", and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else ""
            if names:
                lines.append(f"Its log shows changes to: {', '.join(names[:MAX_NAMED])}{more}.")
        return tuple(lines)

    def differences(self) -> tuple[str, ...]:
        restored = read_settings(self._staging)
        return tuple(differences(self._backed_up_settings, restored, self._later_settings))

    def _take_settings(self, folder: Path) -> None:
        try:
            later = read_settings(folder)
        except SiteError as error:
            if not (good := last_good(folder)):
                return self._note(error.problem)
            later = good[1]
        if later.encoders:  # A gate's own file names none, and has no rules.
            rule_records.merge(self._staging, self._store, later.rules)
            narrow_settings(self._staging, later)
            self._later_settings = later  # The replaced site is read last.
        return None

    def _take_from_store(self, folder: Path) -> bool | None:
        """Return whether it is this kiosk's from after the backup, or None if that is unknown."""
        own, path = self._store.identity, folder / STORE_FILE
        key = key_of(folder, self._keys) or self._key
        with suppress(HushgateError):  # A gate's folder is under a key of its own.
            key = key if is_wrapped(folder) else read_key(folder, self._passphrase)
        source = Salvage(path, key)
        revoked: list[Signed] = []
        held: list[Signed] = []
        records: list[AccessRecord] = []
        # Each part is read as far as it goes, whatever became of the one before.
        with self._noting_faults(path):
            revoked.extend(source.revocations())
        with self._noting_faults(path):
            held.extend(source.documents(HELD + "*", Signed))
        with self._noting_faults(path):
            for rules in source.documents(rule_records.HELD, rule_records.Held):
                rule_records.reapply(self._staging, self._store, [*rules.returned, rules.latest])
        is_later = None
        try:
            is_ours = key == self._key or self._is_rotated(folder, source)
            is_later = (
                is_ours and source.sequence() >= access_records.lost_sequences(self._store)[0]
            )
        except SiteError as error:
            is_ours = key == self._key
            if error.reason == "wrong_key":
                is_later = False
        if is_ours:
            if key not in self._keys:
                self._keys.append(key)
            signer = PrivateKeys(key).public
            revoked += [
                own.sign(one.content, LABEL)
                for one in revoked
                if key != self._key and signer.verify(one, LABEL)
            ]
            with self._noting_faults(path):
                access_records.skip_past(self._store, source.sequence())
            with self._noting_faults(path):
                records.extend(AccessRecord.of(person, own) for person in source.people())
                self._has_read_kiosk = True
            with self._noting_faults(path):
                keep_lockdowns_of(self._store, source)
        self._apply(revoked, held, records)
        return is_later

    def _is_rotated(self, folder: Path, source: Salvage) -> bool:
        """A gate has the hashing keys too, so only what is in the kiosk's own folder counts."""
        return (
            folder.is_relative_to(self._staging.parent)
            and not source.hashing_keys().isdisjoint(self._store.hashing_keys().values())
            and not any(source.documents(link.DOCUMENT, link.KioskLink))
        )

    def _take_from_message(self, path: Path) -> None:
        own = self._store.identity
        revoked: list[Signed] = []
        held: list[Signed] = []
        rules: list[Signed] = []
        with self._noting_faults(path), path.open("rb") as file:
            signed, header = messages.claimed_header(file)
            ours = header.sender == own.id
            if (gate := self._gates.get(header.recipient if ours else header.sender)) is None:
                return self._note(f"{path} belongs to a gate that the backup does not know.")
            secret = gate.key_for(header.until) if header.receiving else b""
            kinds = UpdateItem | ReceiptItem
            for item in messages.read_message(
                file, own, gate.keys, signed, kinds, secret, ours=ours
            ):
                match item:
                    case Revoked():
                        revoked.append(item.signed)
                    case (
                        PersonItem(access=Signed() as access)
                        | Withdrawal(access=Signed() as access)
                    ):
                        held.append(access)
                    case Opening(rules=Signed() as record):
                        rules.append(record)
                    case Receipt():
                        held += item.access
                        rules += item.rules
        rule_records.reapply(self._staging, self._store, rules)
        return self._apply(revoked, held)

    def _apply(
        self, revoked: list[Signed], held: list[Signed], records: Iterable[AccessRecord] = ()
    ) -> None:
        store = self._store
        self.revocations += len(reapply(store, own_revocations(store, revoked)))
        records = [*records, *access_records.own_records(store, held)]
        self.narrowed.update(access_records.reapply_narrowing(store, records))

    def _chains_in(self, folder: Path) -> Iterator[exchange.ChainPart]:
        with suppress(SiteError):  # The rest is damaged, or it is another device's.
            yield from exchange.parts(EventLog(folder, self._key, any_format=True), {})

    def _later_changes(self, reasons: Container[str]) -> list[Event]:
        return [event for event in self._later if event.reason in reasons]

    def _later_admin_events(self) -> Iterator[Event]:
        try:
            for event in self._log.read(own=True, verified=True):
                if event.kind == "admin" and event.number > self._backed_up.get(event.device, 0):
                    yield event
        except SiteError as error:
            if error.reason != "log_damaged":
                raise
            self._note(error.problem)

    @contextmanager
    def _noting_faults(self, path: Path) -> Iterator[None]:
        try:
            yield
        except (HushgateError, OSError):
            self._note(f"Not all revocations and changes in {path} can be read.")

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)
