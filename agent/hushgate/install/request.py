"""What the installer asks for, and how it is written into site.toml, each key with a comment."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args
from urllib.parse import unquote, urlsplit

import tomlkit
from tomlkit.items import Item, Table

from hushgate.config.site import NEW_SETTINGS, Settings, editing_settings, read_settings
from hushgate.errors import UsageError
from hushgate.support.files import locked_folder
from hushgate.support.paths import SETTINGS_FILE
from hushgate.support.toml_tables import convert_table

Role = Literal["kiosk", "gate", "both"]
ROLES: tuple[Role, ...] = get_args(Role)

PASSWORD_FILE = "mqtt.pass"
CA_FILE = "mqtt-ca.pem"
OSDP_KEY_FILE = "osdp.key"
# By dotted key: the request's field that sets it directly, if any, and its comment.
KEYS = {
    "walk_up": (None, "People may be enrolled with no badge, which is less private."),
    "gate.sources": ("sources", "The cameras, readers and keypads at this door."),
    "gate.screen.enabled": ("screen", "Serve the door screen to a browser on this machine."),
    "door.name": ("door", "As groups and events name it."),
    "door.relay.pin": ("relay_pin", "BCM number. An energised relay unlocks."),
    "door.relay.active_low": ("relay_active_low", "True if the board switches on at 0 V."),
    "door.exit_button.pin": ("exit_button_pin", "BCM number. The button joins it to ground."),
    "door.contact.pin": ("contact_pin", "BCM number. Grounded while the door is shut."),
    "door.tamper.pin": ("tamper_pin", "BCM number. Grounded while the case is shut."),
    "door.osdp.device": ("osdp", "The RS-485 adapter that leads to the access panel."),
    "door.osdp.key_file": (None, "Enter the same key in the panel."),
    "door.mqtt.host": (None, "The broker, for updates, door commands and events."),
    "door.mqtt.tls": (None, "Without TLS, the network sees door events."),
    "door.mqtt.password_file": (None, "In this folder."),
    "door.mqtt.password_in_clear": (None, "The network may see the password."),
    "door.mqtt.ca_file": (None, "The authority that signed the broker's certificate."),
    "door.mqtt.topic": (None, "The same at the kiosk and at every gate."),
}
# By dotted key. None removes the key.
Edits = Mapping[str, object]


@dataclass(frozen=True)
class SetupRequest:
    """Whatever is left out stays as it is, or takes its default."""

    role: Role | None = None
    restore: Path | None = None
    replace: bool = False
    revocations_from: tuple[Path, ...] = ()
    modalities: tuple[str, ...] = ()
    walk_up: bool = False
    models: Path | None = None
    liveness: Path | None = None
    timezone: str | None = None
    backup_dir: str | None = None
    new_backup_passphrase: bool = False
    broker: str | None = None
    broker_password: bytes | None = field(default=None, repr=False)
    broker_password_in_clear: bool = False
    broker_ca: Path | None = None
    join_code: str | None = field(default=None, repr=False)
    join_from: Path | None = None
    door: str | None = None
    sources: tuple[str, ...] = field(default=(), repr=False)
    relay_pin: int | None = None
    relay_active_low: bool | None = None
    exit_button_pin: int | None = None
    contact_pin: int | None = None
    tamper_pin: int | None = None
    osdp: str | None = None
    screen: bool | None = None
    test_relay: bool | None = None
    custody: str | None = None
    tang_url: str | None = None
    tang_thumbprint: str | None = None
    drive: str | None = None
    tpm_device: str | None = None
    start: bool = True


def broker_table(address: str) -> dict[str, object]:
    """Return the keys of `[door.mqtt]` for mqtt[s]://USER@HOST:PORT/TOPIC, or for a bare host."""
    hint = "Write it as HOST, or as mqtt://USER@HOST:PORT, with mqtts:// for TLS."
    try:
        url = urlsplit(address if "://" in address else f"mqtt://{address}")
        if url.scheme not in ("mqtt", "mqtts") or not url.hostname or url.query or url.fragment:
            raise ValueError
        port = url.port
    except ValueError:
        raise UsageError("bad_broker", "That is not a broker's address.", hint) from None
    if url.password is not None:
        problem = "A password in the broker's address would show in the list of processes."
        raise UsageError("bad_broker", problem, "Give it in a file, or at the prompt.")
    table: dict[str, object] = {"host": url.hostname, "port": port, "tls": url.scheme == "mqtts"}
    table["username"] = unquote(url.username) if url.username else None
    return table | ({"topic": topic} if (topic := url.path.strip("/")) else {})


def edits_for(request: SetupRequest) -> Edits:
    edits: dict[str, object] = {}
    for dotted, (name, _) in KEYS.items():
        if name and (value := getattr(request, name)) not in (None, ()):
            edits[dotted] = list(value) if isinstance(value, tuple) else value
    if request.walk_up:
        edits["walk_up"] = True
    if request.broker:
        # Leave to send the password in clear does not pass to another broker.
        broker = broker_table(request.broker) | {"password_in_clear": None}
        if not broker["username"]:
            broker["password_file"] = None
        if not broker["tls"]:
            broker["ca_file"] = None
        edits |= {f"door.mqtt.{key}": value for key, value in broker.items()}
    if request.broker_password:
        edits["door.mqtt.password_file"] = PASSWORD_FILE
    if request.broker_password_in_clear:
        edits["door.mqtt.password_in_clear"] = True
    if request.broker_ca:
        edits["door.mqtt.ca_file"] = CA_FILE
    return edits


def preview(folder: Path, edits: Edits) -> Settings:
    """Return the settings as they would be, or refuse before anything has been changed."""
    text = NEW_SETTINGS
    if (folder / SETTINGS_FILE).exists():
        read_settings(folder)
        text = (folder / SETTINGS_FILE).read_text("utf-8-sig")
    _edit(document := tomlkit.parse(text), edits)
    try:
        return convert_table(document.unwrap(), Settings)
    except ValueError as error:
        raise UsageError("bad_option", f"These settings cannot work: {error}.") from None


def write_settings(folder: Path, edits: Edits) -> None:
    with locked_folder(folder), editing_settings(folder) as document:
        _edit(document, edits)


def _edit(document: tomlkit.TOMLDocument, edits: Edits) -> None:
    for dotted, value in edits.items():
        _set(document, dotted, value)
    if "door.osdp.device" in edits and "key_file" not in document.unwrap()["door"]["osdp"]:
        _set(document, "door.osdp.key_file", OSDP_KEY_FILE)


def _set(document: tomlkit.TOMLDocument, dotted: str, value: object) -> None:
    *names, key = dotted.split(".")
    table: Any = document
    for name in names:
        table = table.setdefault(name, {})
    if value is None:
        table.pop(key, None)
        return
    if key not in table or table[key] != value:
        table[key] = value
    # A table that is written inline, or in several pieces, has no place for a comment.
    item = table.item(key) if isinstance(table, Table) else None
    if dotted in KEYS and isinstance(item, Item) and not item.trivia.comment:
        item.comment(KEYS[dotted][1])
