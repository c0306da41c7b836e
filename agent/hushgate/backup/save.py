"""Writes a backup."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from msgspec import Struct, structs

from hushgate.backup.format import KeyItem, SettingsItem, StoreSummary, write_backup
from hushgate.crypto.custody.passphrase import Passphrase, ask
from hushgate.crypto.custody.sealed import has_default_custody
from hushgate.device.context import DeviceContext
from hushgate.device.state import State
from hushgate.door_control.state import door_orders, read_lockdown
from hushgate.errors import RefusedError, SiteError, UsageError
from hushgate.events import exchange
from hushgate.records.people import Person
from hushgate.store.store import damaged_credential
from hushgate.support.files import replacing
from hushgate.support.paths import SETTINGS_FILE
from hushgate.support.zones import system_zone_name
from hushgate.sync.access_records import LOST_AFTER
from hushgate.sync.changes import body_of, changes
from hushgate.sync.gates import paired_gates
from hushgate.sync.items import PersonItem
from hushgate.sync.model_files import (
    MODELS,
    Folders,
    file_parts,
    folder_name,
    pack_encoder,
    pack_liveness,
)

COUNTERS = ("sequence", "last person", "last credential")
DOOR_FILES = (("mqtt", "password_file"), ("mqtt", "ca_file"), ("osdp", "key_file"))


@dataclass(frozen=True)
class Backup:
    """A backup that was written. `notes` say what had to be left out."""

    file: str
    people: int
    bytes: int
    notes: tuple[str, ...]


def save(site: DeviceContext, path: Path, passphrase: Passphrase, *, replace: bool) -> Backup:
    if path.is_dir() or not path.parent.is_dir():
        raise UsageError("bad_path", "A backup needs a file name in a folder that exists.")
    if path.parent.resolve().is_relative_to(site.folder.resolve()):
        problem = "A backup that is kept in the site's folder is lost with it."
        raise UsageError("bad_path", problem, "Write it to another disk.")
    if os.path.lexists(path) and not replace:
        raise RefusedError(
            "file_exists", f"{path} exists.", "Name a new file, or replace this one."
        )
    contents, secret = _Contents(site), ask(passphrase)
    with replacing(path) as draft, draft.open("w+b") as file:
        write_backup(file, secret, site.clock.whole_seconds(), contents)
    return Backup(str(path), contents.people, path.stat().st_size, tuple(contents.notes))


def count_as_backed_up(site: DeviceContext) -> None:
    with suppress(SiteError), site.state.editing() as state:  # The backup is made all the same.
        state.last_backup = site.clock.whole_seconds()


class _Contents:
    """A damaged person stops the backup. Other parts can be made again, so they are left out."""

    def __init__(self, site: DeviceContext) -> None:
        self._site, self._store = site, site.store
        self._packed: set[str] = set()
        self._credentials: set[int] = set()
        self.people = 0
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[Struct]:
        site = self._site
        yield KeyItem(site.key.secret, not has_default_custody(site.folder))
        yield from changes(self._store, 0, self._person_item, self._summary)
        try:
            yield from exchange.parts(site.events, {})
        except SiteError as error:
            self.notes.append(f"Events are left out. {error.problem}")
        try:
            state = site.state.read()
            # A gate that runs now has not died where this is restored.
            state.door = state.door and structs.replace(state.door, is_running=False)
        except SiteError as error:
            state = State()
            self.notes.append(f"Lock-outs are left out. {error.problem}")
        yield from self._files()
        yield SettingsItem(tomlkit.dumps(self._document), state, system_zone_name())

    def _person_item(self, person: Person) -> PersonItem:
        store = self._store
        ids = store.credential_ids(person.id)
        self._credentials.update(ids)
        bodies = {id_: body_of(store, person, id_, shares=True) for id_ in ids}
        return PersonItem(person, dict(bodies), store.deliveries.of(person.id))

    def _summary(self) -> list[Struct]:
        store = self._store
        # A damaged index would leave a credential out, with no other sign.
        for unseen in store.all_credential_ids() - self._credentials:
            intact = store.intact_credential(unseen)
            if intact and (owner := store.person_with_id(intact[0].person_id)):
                raise SiteError("store_damaged", damaged_credential(owner))
        self._site.config.require_no_mistake()
        self._settings = self._site.config.settings
        self._document: Any = tomlkit.parse(
            (self._site.folder / SETTINGS_FILE).read_text("utf-8-sig")
        )
        self.people = len(store.person_ids())
        counters = {name: store.counter(name) for name in COUNTERS}
        doors = read_lockdown(store), door_orders(store)
        gates = paired_gates(store)
        if any(gate.is_unheard for gate in gates):  # What the last restore lost is still lost.
            counters[LOST_AFTER] = store.counter(LOST_AFTER)
        return [StoreSummary(store.hashing_keys(), counters, gates, self.people, *doors)]

    def _files(self) -> Iterator[Struct]:
        """Yield the files that site.toml names, and point its copy at the copies of them."""
        folder, settings, document = self._site.folder, self._settings, self._document
        for pinned, entry in zip(settings.encoders, document.get("encoders", ()), strict=True):
            try:
                moved, folders = pack_encoder(pinned, folder, settings)
                yield from self._pack(folders)
            except SiteError as error:
                self.notes.append(f"The {pinned.modality} models are left out. {error.problem}")
                continue
            for key in ("models", "capture_check"):
                if key in entry:
                    entry[key] = getattr(moved, key)
        if settings.liveness:
            liveness, folders = pack_liveness(settings.liveness, folder)
            try:
                yield from self._pack(folders)
                document["liveness"]["models"] = liveness.models
            except SiteError as error:
                self.notes.append(f"The liveness models are left out. {error.problem}")
        if (own := settings.gate.liveness) is not None:
            from hushgate.encode.face.liveness import liveness_paths

            paths = liveness_paths(folder / own) or [folder / own]
            yield from self._copy(document["gate"], "liveness", {one.name: one for one in paths})
        # The panel may have set its key by the time that this is restored.
        document.get("door", {}).get("osdp", {}).pop("install_mode", None)
        for table, key in DOOR_FILES:
            if name := document.get("door", {}).get(table, {}).get(key):
                yield from self._copy(document["door"][table], key, {key: folder / name}, f"/{key}")

    def _copy(
        self, table: Any, key: str, paths: dict[str, Path], tail: str = ""
    ) -> Iterator[Struct]:
        from hushgate.encode.runtime import read_model

        try:
            files = {name: read_model(path, "") for name, path in paths.items()}
        except SiteError:  # The path is not quoted, in case a secret was typed in its place.
            self.notes.append(f"What `{key}` names cannot be read, and is left out.")
            return
        # The hash is keyed, so that the folder's name cannot confirm a guessed password.
        name = folder_name(self._site.key.tag("hushgate copy", *files.values()), key)
        yield from self._pack({name: lambda: files})
        table[key] = f"{MODELS}/{name}{tail}"

    def _pack(self, folders: Folders) -> Iterator[Struct]:
        for name, read in folders.items():
            if name not in self._packed:
                yield from file_parts(name, read())
                self._packed.add(name)
