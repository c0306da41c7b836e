"""The settings in force on this machine, and the matchers that they name."""

from pathlib import Path
from typing import TYPE_CHECKING

from hushgate.config.site import Settings, read_settings
from hushgate.device.link import KioskLink, read_link
from hushgate.door_control.state import Lockdown, read_lockdown
from hushgate.errors import SiteError, UsageError
from hushgate.matching.encoder_versions import EncoderVersions, build_matchers
from hushgate.matching.loading import load_liveness
from hushgate.matching.matcher import Matcher
from hushgate.policy.rules import Rules
from hushgate.store import Store
from hushgate.support.paths import SETTINGS_FILE

if TYPE_CHECKING:  # It loads OpenCV.
    from hushgate.encode.face.liveness import Liveness


class Configuration:
    """site.toml, overridden by what a paired gate's kiosk has sent. Call `refresh` first."""

    settings: Settings

    def __init__(self, folder: Path, store: Store) -> None:
        self._folder, self._store = folder, store
        self.link: KioskLink | None = None  # Only a paired gate has one.
        self.lockdown = Lockdown()
        self._own: tuple[bytes, Settings] | None = None
        self._matchers: dict[str, Matcher] = {}
        self._liveness: Liveness | None = None
        self._basis: object = None
        self._revision: object = None

    def refresh(self) -> None:
        """Read again after an edit of site.toml or an update from the kiosk."""
        with self._store.transaction():
            own = self._own_settings()
            if (revision := (own, self._store.revision())) == self._revision:
                return
            link, self.lockdown = read_link(self._store), read_lockdown(self._store)
            settings = link.applied_to(own) if link else own
            basis = (
                (settings.encoders, settings.stranger_rate, settings.signer),
                (settings.gate.liveness, settings.liveness, self._store.hashing_keys()),
            )
            if basis != self._basis:
                self._matchers = build_matchers(self._folder, self._store, settings)
                self._liveness, self._basis = None, basis
            self.settings, self.link, self._revision = settings, link, revision

    def rules(self) -> Rules:
        self.refresh()
        return self.settings.rules

    def matchers(self) -> dict[str, Matcher]:
        """Return the matchers by modality. The dict is replaced only when models or keys change."""
        self.refresh()
        return self._matchers

    def matcher(self, modality: str | None = None) -> Matcher:
        self.refresh()
        self.require_first_update()
        return choose_matcher(self._matchers, modality)

    def liveness(self) -> "Liveness | None":
        """Return None if the site has no such models. Raises SiteError if they have changed."""
        self.refresh()
        if self._liveness is None:
            self._liveness = load_liveness(self._folder, self.settings)
        return self._liveness

    def matchers_in_use(self) -> list[Matcher]:
        return [one for last in self.matchers().values() for one in EncoderVersions(last).matchers]

    def require_first_update(self) -> None:
        if self.link and not self.link.held:
            hint = "Run `hushgate pair accept` at the kiosk, then `hushgate sync` here."
            raise SiteError("not_synced", "This gate has had no update yet.", hint)

    def _own_settings(self) -> Settings:
        try:
            content = (self._folder / SETTINGS_FILE).read_bytes()
        except OSError:
            return read_settings(self._folder)
        if self._own is None or self._own[0] != content:
            self._own = content, read_settings(self._folder)
        return self._own[1]


def choose_matcher(matchers: dict[str, Matcher], modality: str | None) -> Matcher:
    if modality is None and len(matchers) == 1:
        return next(iter(matchers.values()))
    if modality is None and matchers:
        raise UsageError(
            "which_modality",
            f"This site has {' and '.join(matchers)}.",
            "Say which of them these samples are.",
        )
    if modality not in matchers:
        raise UsageError(
            "bad_modality",
            f"This site is not set up for {modality or 'any modality'}.",
            "Add it with `hushgate init`.",
        )
    return matchers[modality]
