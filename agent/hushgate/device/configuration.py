"""The settings in force on this machine, and the matchers that they name."""

from pathlib import Path
from typing import TYPE_CHECKING

from hushgate.config.site import Settings
from hushgate.device.last_good import check_edit, keep_as_good, last_good
from hushgate.device.link import KioskLink, read_link
from hushgate.door_control.state import Lockdown, read_lockdown
from hushgate.errors import SiteError, UsageError
from hushgate.matching.encoder_versions import EncoderVersions, build_matchers
from hushgate.matching.loading import load_liveness
from hushgate.matching.matcher import Matcher
from hushgate.policy.rules import Rules
from hushgate.store import Store
from hushgate.support.paths import LAST_GOOD_FILE, SETTINGS_FILE
from hushgate.support.text import printable
from hushgate.support.toml_tables import parse_toml, toml_bytes

if TYPE_CHECKING:  # It loads OpenCV.
    from hushgate.encode.face.liveness import Liveness

MISTAKES = ("bad_settings", "model_changed")
ON_LAST_GOOD = (
    f"The last good settings, in {LAST_GOOD_FILE}, are used to shut people out and to sync. "
    "This machine admits and enrols nobody until it is corrected."
)


class Configuration:
    """site.toml, overridden by what a paired gate's kiosk has sent. Call `refresh` first."""

    settings: Settings

    def __init__(self, folder: Path, store: Store) -> None:
        self._folder, self._store = folder, store
        self.link: KioskLink | None = None  # Only a paired gate has one.
        self.lockdown = Lockdown()
        # What is wrong with site.toml, while the last good settings stand in for it.
        self.mistake: SiteError | None = None
        self._good: tuple[bytes, Settings] | None = None
        self._matchers: dict[str, Matcher] = {}
        self._liveness: Liveness | None = None
        self._basis: object = None
        self._revision: object = None

    def refresh(self) -> None:
        """Read again after an edit of site.toml or an update from the kiosk."""
        with self._store.transaction():
            try:
                self._use_own_file()
            except SiteError as error:
                if error.reason not in MISTAKES:
                    raise
                self._use_last_good(error)
            else:
                self.mistake = None

    def require_no_mistake(self) -> None:
        """Call it before admitting, enrolling or purging: the edit may have meant to forbid it."""
        self.refresh()
        if mistake := self.mistake:
            raise SiteError(mistake.reason, mistake.problem, mistake.hint)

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

    def _use_own_file(self) -> None:
        content = toml_bytes(path := self._folder / SETTINGS_FILE)
        if self._good and self._good[0] == content:
            return self._use(self._good[1])
        own, before = (content, parse_toml(content, path, Settings)), last_good(self._folder)
        is_edited = before is None or before[0] != content
        if before and is_edited:
            check_edit(self._folder, before, own, is_paired=bool(read_link(self._store)))
        self._use(own[1])
        self._good = own
        return keep_as_good(self._folder, content) if is_edited else None

    def _use_last_good(self, mistake: SiteError) -> None:
        is_new = str(mistake) != str(self.mistake)
        if is_new:  # Another process may have seen a later good file than this one has.
            self._good = last_good(self._folder) or self._good
        if self._good is None:
            raise mistake
        self._use(self._good[1])
        self.mistake = mistake.with_traceback(None)
        if is_new:
            import logging  # Slow to import.

            warning = printable(f"Warning: {mistake.problem} {ON_LAST_GOOD}")
            logging.getLogger("hushgate").warning(warning)

    def _use(self, own: Settings) -> None:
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
