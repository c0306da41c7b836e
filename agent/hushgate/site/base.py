"""Opens and closes a site, and gives its settings in force."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import tzinfo
from typing import Self

from hushgate.config.site import Settings
from hushgate.crypto.custody import Passphrase
from hushgate.device.change_log import Note
from hushgate.device.context import DeviceContext
from hushgate.device.link import KioskLink, require_kiosk
from hushgate.matching.matcher import Matcher
from hushgate.policy.rules import Rules
from hushgate.support.clock import SYSTEM_CLOCK, Clock
from hushgate.support.paths import PathLike, site_folder


class SiteBase:
    def __init__(
        self,
        folder: PathLike | None = None,
        *,
        passphrase: Passphrase | None = None,
        recovery_code: str | None = None,
        clock: Clock = SYSTEM_CLOCK,
    ) -> None:
        """Open a site: `folder`, else $HUSHGATE_SITE, else the one in the user's data folder.

        A callable `passphrase` is called only if the key is sealed by one. A `recovery_code`
        opens a sealed key without its custodian.
        """
        self._attach(DeviceContext(site_folder(folder), passphrase, recovery_code, clock))

    def _attach(self, device: DeviceContext) -> None:
        self.device = device
        self.folder, self.key, self.store = device.folder, device.key, device.store
        self.events, self._config = device.events, device.config

    def close(self) -> None:
        self.device.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def _kiosk(self) -> DeviceContext:
        """Return the device, or refuse if it is a paired gate."""
        self._config.refresh()
        require_kiosk(self.store)
        return self.device

    @contextmanager
    def _shutting_out(self) -> Iterator[Note]:
        """Make a change at the kiosk that neither an import nor a full disk may hold up."""
        with self.device.shutting_out(), self._kiosk.changes.changing() as note:
            yield note

    @property
    def settings_mistake(self) -> str | None:
        """What is wrong with site.toml, while the last good settings stand in for it."""
        self._config.refresh()
        return self._config.mistake.problem if self._config.mistake else None

    @property
    def settings(self) -> Settings:
        return self._config.settings

    @property
    def link(self) -> KioskLink | None:
        """What a paired gate knows of its kiosk. A kiosk has none."""
        return self._config.link

    @property
    def rules(self) -> Rules:
        return self._config.rules()

    @property
    def timezone(self) -> tzinfo:
        return self.rules.zone

    def matchers(self) -> dict[str, Matcher]:
        return self._config.matchers()

    def matcher(self, modality: str | None = None) -> Matcher:
        """Return a modality's matcher. It may be left out where the site has only one."""
        return self._config.matcher(modality)
