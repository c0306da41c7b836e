"""An open site: its settings, key, store, log and matchers."""

import os
from datetime import tzinfo
from pathlib import Path
from typing import Self

from hushgate.custody import Passphrase, read_key
from hushgate.errors import HushgateError, SiteError, UsageError
from hushgate.events import EventLog
from hushgate.matcher import Matcher
from hushgate.names import clean_name
from hushgate.policy.rules import History, Rules, denial
from hushgate.policy.throttle import Failures
from hushgate.settings import (
    SETTINGS_FILE,
    STORE_FILE,
    default_folder,
    read_settings,
)
from hushgate.state import read_state, utc_now
from hushgate.store import Person, Store

PathLike = str | os.PathLike[str]


class OpenSite:
    def __init__(
        self,
        folder: PathLike | None = None,
        *,
        passphrase: Passphrase | None = None,
        recovery_code: str | None = None,
    ) -> None:
        """Open a site: `folder`, else $HUSHGATE_SITE, else the one in the user's data folder.

        A callable `passphrase` is called only if the key is sealed by one. A `recovery_code`
        opens a sealed key without its custodian.
        """
        self.folder = site_folder(folder)
        self.settings = read_settings(self.folder)
        self.key = read_key(self.folder, passphrase, recovery_code)
        self.store = Store(self.folder / STORE_FILE, self.key)
        self.events = EventLog(self.folder, self.key)
        self._rules: tuple[bytes, Rules] | None = None
        try:
            self._matchers = {
                pin.modality: Matcher(pin, self.folder, self.store, self.settings)
                for pin in self.settings.encoders
            }
            self._check_pins()
        except HushgateError:
            self.close()
            raise

    def close(self) -> None:
        self.store.close()
        self.events.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def matcher(self, modality: str | None = None) -> Matcher:
        """Low level. The modality may be left out where the site has only one."""
        if modality is None and len(self._matchers) == 1:
            return next(iter(self._matchers.values()))
        if modality is None and self._matchers:
            raise UsageError(
                "which_modality",
                f"This site has {' and '.join(self._matchers)}.",
                "Say which these are with --modality, or give --face SOURCE or --finger SOURCE.",
            )
        if modality not in self._matchers:
            raise UsageError(
                "bad_modality",
                f"This site is not set up for {modality or 'any modality'}.",
                f"Run `hushgate init --modality {modality or 'face'}`.",
            )
        return self._matchers[modality]

    @property
    def rules(self) -> Rules:
        """As site.toml has them now, so that a running gate follows an edit."""
        try:
            content = (self.folder / SETTINGS_FILE).read_bytes()
        except OSError:
            return read_settings(self.folder).rules
        if self._rules is None or self._rules[0] != content:
            self._rules = content, read_settings(self.folder).rules
        return self._rules[1]

    @property
    def timezone(self) -> tzinfo:
        return self.rules.zone

    def denial(self, person: Person, failures: Failures | None = None) -> str | None:
        """Why the rules refuse this person at this site's door now, if they do."""
        history = History(read_state(self.folder).latest_time, failures)
        return denial(self.rules, person, self.settings.door.name, utc_now(), history)

    def person(self, name: str) -> Person:
        person = self.store.person_named(clean_name(name))
        if person is None:
            raise UsageError(
                "unknown_person", f"Nobody is enrolled as {name}.", "See `hushgate list`."
            )
        return person

    def _log_change(self, reason: str, person_id: str | None = None) -> None:
        """Comes after the change, so that a broken log cannot stop a revocation."""
        try:
            self.events.append("admin", reason, person_id=person_id)
        except SiteError as error:
            problem = f"The change was made, but not logged. {error.problem}"
            raise SiteError(error.reason, problem, error.hint) from None

    def _check_pins(self) -> None:
        """An edited pin would turn everyone into "no match"."""
        self.store.hashing_keys()
        pinned = {matcher.family for matcher in self._matchers.values()}
        if unknown := sorted(self.store.families_in_use() - pinned):
            raise SiteError(
                "model_changed",
                f"People are enrolled under hash/preset/scheme_version/key {unknown[0]}, which "
                "site.toml does not list.",
                "Put back this site's own site.toml.",
            )


def site_folder(folder: PathLike | None) -> Path:
    chosen = folder or os.environ.get("HUSHGATE_SITE") or default_folder()
    return Path(os.path.expanduser(chosen)).absolute()
