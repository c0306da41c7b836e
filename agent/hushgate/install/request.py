"""What the installer asks for. Whatever is left out stays as it is, or takes its default."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args
from urllib.parse import unquote, urlsplit

from hushgate.errors import UsageError

Role = Literal["kiosk", "gate", "both"]
ROLES: tuple[Role, ...] = get_args(Role)


@dataclass(frozen=True)
class SetupRequest:
    role: Role | None = None
    modalities: tuple[str, ...] = ()
    models: Path | None = None
    liveness: Path | None = None
    timezone: str | None = None
    backup_dir: str | None = None
    new_backup_passphrase: bool = False
    broker: str | None = None
    broker_password: bytes | None = field(default=None, repr=False)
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
