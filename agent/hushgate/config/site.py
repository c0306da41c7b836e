"""Reads and edits site.toml."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, field

from hushgate.config.door import DoorSettings
from hushgate.config.gate import GateSettings
from hushgate.errors import RefusedError, SiteError
from hushgate.policy.retention import Retention
from hushgate.policy.rules import Rules
from hushgate.policy.threshold import Calibration
from hushgate.records.people import Consent, family
from hushgate.support.files import locked_folder, write_private
from hushgate.support.formats import FORMAT
from hushgate.support.paths import BUNDLED_MODELS, SETTINGS_FILE
from hushgate.support.toml_tables import Hex32, Table, read_toml

if TYPE_CHECKING:  # Slow to import, and opening a site does not need it.
    import tomlkit

BUNDLED = "bundled:"
DEFAULT_STRANGER_RATE = 0.0005
StrangerRate = Annotated[float, Meta(ge=1e-12, le=0.05)]

_ALLOW_PHOTOS = """\
# Whether a face gate with no liveness model may open the door. A photo would then open it.
allow_photos = false

"""
NEW_SETTINGS = f"""\
# A Hushgate site. Keep this folder private, and back it up: digests cannot be recomputed.
format = {FORMAT}

# The share of strangers' attempts that may be let in. Lower turns more of your own people away.
stranger_rate = {DEFAULT_STRANGER_RATE}

{_ALLOW_PHOTOS}"""
NEW_GATE_SETTINGS = f"""\
# A paired Hushgate gate. Add [gate] and [door] below; people, rules and models come from the kiosk.
format = {FORMAT}

{_ALLOW_PHOTOS}"""


class EncoderSettings(Table, frozen=True):
    """One of `[[encoders]]`: the models and the scheme that a modality's digests were made with."""

    modality: str
    hash: str
    preset: str
    scheme_version: int
    models: str
    # True if the models must be a bundle by the site's signer.
    signed: bool = False
    calibration: Calibration | None = None
    # The folder of a table model that decides which samples are unusable.
    capture_check: str | None = None
    # Overrides the site's.
    stranger_rate: StrangerRate | None = None

    @property
    def identity(self) -> tuple[str, str, int]:
        return self.hash, self.preset, self.scheme_version

    def families(self, key_ids: Iterable[int]) -> dict[str, int]:
        """Return the families of credentials under this entry, each with its key's ID."""
        return {family(*self.identity, key_id): key_id for key_id in key_ids}

    def model_folder(self, site: Path) -> Path:
        if self.models.startswith(BUNDLED):
            return BUNDLED_MODELS / self.models.removeprefix(BUNDLED)
        return site / self.models


class ConsentSettings(Table, frozen=True):
    notice: str = ""
    purpose: str = "access control"
    term_days: Annotated[int, Meta(ge=1, le=36500)] | None = None
    required: bool = False

    def given(self, now: datetime, *, explicit: bool) -> Consent:
        if self.required and not explicit:
            raise RefusedError(
                "consent_required",
                f"This site needs explicit consent to its notice {self.notice!r}.",
                "Show the person the notice, and record their consent if they agree.",
            )
        return Consent(now, self.notice, self.purpose, self.term_days, explicit)


class LivenessSettings(Table, frozen=True):
    """`[liveness]`, which pins the models that `init` installed."""

    models: str
    # By file name.
    sha256: dict[str, Hex32]


class Settings(Table, frozen=True):
    format: Literal[1, 2, 3]
    stranger_rate: StrangerRate = DEFAULT_STRANGER_RATE
    # The Ed25519 key of the first bundle that was installed. Every later one must have it too.
    signer: Hex32 | None = None
    # The hashes of unsigned models that the site used before a bundle, and may go back to.
    earlier_models: tuple[str, ...] = ()
    allow_photos: bool = False
    # Whether to enrol in modes that a thief with the store and its key can undo.
    walk_up: bool = False
    # New enrolments use a modality's last entry.
    encoders: tuple[EncoderSettings, ...] = ()
    gate: GateSettings = GateSettings()
    door: DoorSettings = DoorSettings()
    rules: Rules = field(default_factory=Rules)
    consent: ConsentSettings = ConsentSettings()
    retention: Retention = Retention()
    liveness: LivenessSettings | None = None

    def liveness_folder(self, site: Path) -> Path | None:
        """Return the folder in use: the one in `[gate]`, else the pinned one."""
        if self.gate.liveness is not None:
            return site / self.gate.liveness
        return site / self.liveness.models if self.liveness else None


def read_settings(folder: Path) -> Settings:
    if not os.path.lexists(folder / SETTINGS_FILE):
        raise SiteError(
            "no_site",
            f"There is no readable site in {folder}.",
            "Make one with `hushgate init`, or choose another folder.",
        )
    return read_toml(folder / SETTINGS_FILE, Settings)


@contextmanager
def editing_settings(folder: Path, new: str = NEW_SETTINGS) -> Iterator[tomlkit.TOMLDocument]:
    """Change site.toml and keep the operator's comments. The caller holds the folder's lock."""
    import tomlkit

    path = folder / SETTINGS_FILE
    document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else new)
    yield document
    write_private(path, tomlkit.dumps(document).encode())


def end_install_mode(folder: Path) -> None:
    """Take OSDP's `install_mode` out of site.toml, so that losing the key cannot reopen it."""
    if (folder / SETTINGS_FILE).exists():
        with locked_folder(folder):
            if (osdp := read_settings(folder).door.osdp) and osdp.install_mode:
                with editing_settings(folder) as document:
                    del document["door"]["osdp"]["install_mode"]
