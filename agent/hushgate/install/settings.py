"""Writes what was asked for into site.toml, each key with a comment, and leaves the rest alone."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Item, Table

from hushgate.config.site import NEW_SETTINGS, Settings, editing_settings, read_settings
from hushgate.errors import UsageError
from hushgate.install.request import SetupRequest, broker_table
from hushgate.support.files import locked_folder
from hushgate.support.paths import SETTINGS_FILE
from hushgate.support.toml_tables import convert_table

PASSWORD_FILE = "mqtt.pass"
CA_FILE = "mqtt-ca.pem"
OSDP_KEY_FILE = "osdp.key"
COMMENTS = {
    "gate.sources": "The cameras, readers and keypads at this door.",
    "gate.screen.enabled": "Serve the door screen to a browser on this machine.",
    "door.name": "As groups and events name it.",
    "door.relay.pin": "BCM number. An energised relay unlocks.",
    "door.relay.active_low": "True if the board switches on at 0 V.",
    "door.exit_button.pin": "BCM number. The button joins it to ground.",
    "door.contact.pin": "BCM number. Grounded while the door is shut.",
    "door.tamper.pin": "BCM number. Grounded while the case is shut.",
    "door.osdp.device": "The RS-485 adapter that leads to the access panel.",
    "door.osdp.key_file": "Enter the same key in the panel.",
    "door.mqtt.host": "The broker, for updates, door commands and events.",
    "door.mqtt.tls": "Without TLS, the network sees the password and door events.",
    "door.mqtt.password_file": "In this folder.",
    "door.mqtt.ca_file": "The authority that signed the broker's certificate.",
    "door.mqtt.topic": "The same at the kiosk and at every gate.",
}
# By dotted key. None removes the key.
Edits = Mapping[str, object]


def edits_for(request: SetupRequest) -> Edits:
    given = {
        "gate.sources": list(request.sources) or None,
        "gate.screen.enabled": request.screen,
        "door.name": request.door,
        "door.relay.pin": request.relay_pin,
        "door.relay.active_low": request.relay_active_low,
        "door.exit_button.pin": request.exit_button_pin,
        "door.contact.pin": request.contact_pin,
        "door.tamper.pin": request.tamper_pin,
        "door.osdp.device": request.osdp,
    }
    edits: dict[str, object] = {key: value for key, value in given.items() if value is not None}
    if request.broker:
        broker = broker_table(request.broker)
        if not broker["username"]:
            broker["password_file"] = None
        if not broker["tls"]:
            broker["ca_file"] = None
        edits |= {f"door.mqtt.{key}": value for key, value in broker.items()}
    if request.broker_password:
        edits["door.mqtt.password_file"] = PASSWORD_FILE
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
    if dotted in COMMENTS and isinstance(item, Item) and not item.trivia.comment:
        item.comment(COMMENTS[dotted])
