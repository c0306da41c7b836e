"""The machine's files, user and services, under the real root or a scratch one."""

import hashlib
import os
import pwd
import re
import subprocess
import sysconfig
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from hushgate.errors import SiteError, UsageError
from hushgate.support.files import replacing, writing

USER = "hushgate"
SITE = "/var/lib/hushgate"
# That user's home is the site, so setup and the wrapper give it this $XDG_STATE_HOME.
STATE = "/var/lib/hushgate-state"
WRAPPER = "/usr/local/bin/hushgate"
# The units' ProtectHome= and PrivateTmp= hide these.
HIDDEN_FROM_UNITS = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")
STAMP = "# From `hushgate setup`, which keeps this file once it is edited. Checksum: "


@dataclass(frozen=True)
class Machine:
    """Under a scratch root only files are written: no service starts and no owner changes."""

    root: Path = Path("/")

    @property
    def is_real(self) -> bool:
        return self.root.resolve() == Path("/")

    @property
    def site(self) -> Path:
        return self.path(SITE)

    @property
    def key_folder(self) -> Path:
        return self.path(STATE) / "hushgate"

    @property
    def runs_systemd(self) -> bool:
        return self.path("/run/systemd/system").is_dir()

    @property
    def controls_services(self) -> bool:
        return self.is_real and self.runs_systemd

    @property
    def runs_udev(self) -> bool:
        return self.path("/run/udev/control").exists()

    def running(self, services: Iterable[str]) -> list[str]:
        """Return those that run, or are waiting to restart."""
        if not self.controls_services:
            return []
        names = list(services)
        done = subprocess.run(["systemctl", "is-active", *names], capture_output=True, text=True)
        states = zip(names, done.stdout.split(), strict=False)
        return [name for name, state in states if state in ("active", "activating")]

    def systemctl(self, *words: str) -> None:
        run("systemctl", *([] if self.is_real else [f"--root={self.path('/')}"]), *words)

    def path(self, absolute: str) -> Path:
        return self.root.absolute() / absolute.lstrip("/")

    def has_program(self, name: str) -> bool:
        return any(self.path(f"{one}/bin/{name}").exists() for one in ("", "/usr", "/usr/local"))

    def program(self) -> str:
        """Return the path by which the units start Hushgate."""
        program = plain_path(f"{sysconfig.get_path('scripts')}/hushgate")
        if program == WRAPPER:
            problem = f"Hushgate is installed as {WRAPPER}, where its wrapper goes."
            raise UsageError("bad_path", problem, "Install it in a venv, such as /opt/hushgate.")
        return program

    def require_visible(self, path: str | Path) -> None:
        if self.is_real and any(map(Path(path).resolve().is_relative_to, HIDDEN_FROM_UNITS)):
            problem = f"The services cannot see {path}."
            raise UsageError("bad_path", problem, "Use a place under /opt, /srv or /media.")

    def is_edited(self, name: str) -> bool:
        if not os.path.lexists(path := self.path(name)):
            return False
        if path.is_symlink():  # As `systemctl mask` leaves it.
            return True
        text = path.read_text("utf-8", errors="replace")
        return text != stamped(text.rpartition(STAMP)[0])

    def holds(self, name: str, text: str) -> bool:
        path = self.path(name)
        return path.is_file() and path.read_bytes() == stamped(text).encode()

    def write(self, name: str, text: str) -> None:
        with writing(path := self.path(name)):
            path.parent.mkdir(0o755, parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_text(stamped(text), "utf-8")
            draft.chmod(0o755 if name == WRAPPER else 0o644)

    def hand_over(self, path: Path) -> None:
        """Give a file, or a folder and its content, to the services' user. No link is followed."""
        if not self.is_real:
            return
        user = pwd.getpwnam(USER)
        if path.lstat().st_uid != user.pw_uid:  # A FAT drive refuses any change of owner.
            os.chown(path, user.pw_uid, user.pw_gid, follow_symlinks=False)
        if path == self.site:
            run("chown", "--recursive", "--no-dereference", f"{USER}:", SITE)


def stamped(text: str) -> str:
    return f"{text}{STAMP}{hashlib.sha256(text.encode()).hexdigest()[:16]}\n"


def plain_path(path: str) -> str:
    """Refuse a path that a unit, a udev rule or the shell would read as anything else."""
    if not re.fullmatch(r"(/[A-Za-z0-9_.:+-]+)+/?", path) or ".." in path.split("/"):
        hint = "Give a whole path of letters, digits and . _ : + -"
        raise UsageError("bad_path", f"A unit or rule cannot name {path}.", hint)
    return path.rstrip("/")


def run(*command: str) -> None:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        problem = f"`{' '.join(command)}` failed: {done.stderr.strip() or done.returncode}"
        raise SiteError("setup_failed", problem, "Mend that, and run `hushgate setup` again.")
