"""The custodians that need no person: a TPM, systemd and a Tang server."""

import json
import os
import re
import signal
import stat
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, Self, get_args

from msgspec import Struct

from hushgate.crypto import sodium
from hushgate.crypto.custody.key_files import CREDENTIAL_FILE
from hushgate.crypto.keys import SiteKey, new_key
from hushgate.errors import SiteError, UsageError

DEFAULT_DEVICE = "/dev/tpmrm0"
TPM_HINT = "Check that tpm2-tools is installed and that this user may open the TPM."
# Without noda, a few power cuts would lock the chip, and so the door.
ATTRIBUTES = "fixedtpm|fixedparent|userwithauth|noda"
PARENT_ATTRIBUTES = f"{ATTRIBUTES}|sensitivedataorigin|restricted|decrypt"
PARTS = ("-C", "parent", "-u", "public", "-r", "private")

# Never "auto", which does without the TPM when it finds none, and does not say so.
Mode = Literal["host+tpm2", "tpm2", "host"]
MODES: tuple[Mode, ...] = get_args(Mode)
CREDENTIAL_NAME = "hushgate-site-key"
SYSTEMD_HINT = "systemd-creds needs systemd 250 or later, root, and a TPM unless the mode is host."

# In seconds. clevis itself waits for ever on a server that takes the call and says nothing.
TANG_PATIENCE = 20
# No user name or password: the address is stored, shown and passed as an argument.
TANG_URL = re.compile(r"https?://([\w.-]+|\[[0-9A-Fa-f:.]+\])(:\d{1,5})?(/[\w./~-]*)?", re.ASCII)
# SHA-256 only. This also keeps out "any", which tells clevis to trust every server.
TANG_THUMBPRINT = re.compile(r"[\w-]{43}", re.ASCII)

# In seconds. A slow chip takes several to make its primary key.
PATIENCE = 60
MAX_ERROR_CHARACTERS = 200
SUMMARIES = ("ERROR: ", "Failed to ", "Error communicating ", "Unable to fetch ", "Trusted JWK ")


class TpmLock(Struct, frozen=True, tag_field="kind", tag="tpm"):
    """A wrapping key sealed to one TPM 2.0 by tpm2-tools. Nothing is stored in the chip."""

    device: str
    public: bytes
    private: bytes

    @classmethod
    def create(cls, device: str) -> tuple[Self, bytes]:
        secret = new_key()
        with _under_parent(device) as (tool, folder):
            tool("create", *PARTS, "-g", "sha256", "-a", ATTRIBUTES, "-i", "-", given=secret)
            public, private = ((folder / name).read_bytes() for name in ("public", "private"))
        return cls(device, public, private), secret

    def open(self) -> bytes:
        with _under_parent(self.device) as (tool, folder):
            (folder / "public").write_bytes(self.public)
            (folder / "private").write_bytes(self.private)
            tool("load", *PARTS, "-c", "object")
            return tool("unseal", "-c", "object")


def connection(device: str) -> str:
    """Return the TCTI string for a path. It is never stored whole: some TCTIs run commands."""
    try:
        mode = os.stat(device).st_mode if re.fullmatch(r"/[\w./@+-]+", device) else 0
    except OSError:
        mode = 0
    if stat.S_ISSOCK(mode):
        return f"swtpm:path={device}"
    if stat.S_ISCHR(mode) and re.fullmatch(r"tpm(rm)?\d+", Path(device).resolve().name):
        return f"device:{device}"
    raise SiteError(
        "no_tpm", f"There is no TPM at {device}.", "Check that one is fitted and turned on."
    )


def free_slots(device: str, kind: str) -> None:
    """Flush what earlier programs left loaded. With no resource manager, it fills the chip."""
    if not Path(device).resolve().name.startswith("tpmrm"):
        run(["tpm2_flushcontext", f"--tcti={connection(device)}", kind], TPM_HINT)


@contextmanager
def _under_parent(device: str) -> Iterator[tuple[Callable[..., bytes], Path]]:
    """Create the chip's parent key, which is always the same. The folder holds only ciphertext."""
    tcti = f"--tcti={connection(device)}"
    with TemporaryDirectory(prefix="hushgate-tpm-") as name:
        folder = Path(name)

        def tool(verb: str, *arguments: str, given: bytes = b"") -> bytes:
            free_slots(device, "--transient-object")
            return run([f"tpm2_{verb}", tcti, *arguments], TPM_HINT, given=given, folder=folder)

        template = ("-g", "sha256", "-G", "ecc256:aes128cfb", "-a", PARENT_ATTRIBUTES)
        tool("createprimary", "-C", "o", *template, "-c", "parent")
        try:
            yield tool, folder
        finally:
            free_slots(device, "--transient-object")


class SystemdLock(Struct, frozen=True, tag_field="kind", tag="systemd"):
    """A wrapping key kept as an encrypted systemd credential."""

    with_key: Mode
    device: str | None
    credential: str

    @classmethod
    def create(cls, key: SiteKey, with_key: str, device: str) -> tuple[Self, bytes]:
        mode = next((one for one in MODES if one == with_key), None)
        if mode is None:
            problem = f"There is no credential mode {with_key!r}."
            raise UsageError("bad_custody", problem, f"Use {', '.join(MODES)}.")
        # Derived, so that the credential file and the sealed file, which cannot be replaced
        # in one step, fit each other whichever is newer.
        secret = key.tag("hushgate systemd credential")
        tpm = None if mode == "host" else device
        credential = _creds("encrypt", tpm, secret, f"--with-key={mode}")
        return cls(mode, tpm, credential.decode("ascii")), secret

    def open(self) -> bytes:
        """Return the wrapping key. A service is handed the credential; anyone else decrypts it."""
        if not (folder := os.environ.get("CREDENTIALS_DIRECTORY")):
            return self.decrypt()
        try:
            with (Path(folder) / CREDENTIAL_NAME).open("rb") as file:
                return file.read(sodium.KEY_BYTES + 1)
        except OSError as error:
            raise SiteError(
                "key_missing",
                f"Cannot read the credential {CREDENTIAL_NAME} in {folder}: {error.strerror}.",
                f"Give the unit {unit_line(Path('SITE'))}.",
            ) from None

    def decrypt(self) -> bytes:
        return _creds("decrypt", self.device, self.credential.encode())


def unit_line(folder: Path) -> str:
    return f"LoadCredentialEncrypted={CREDENTIAL_NAME}:{folder / CREDENTIAL_FILE}"


def _creds(verb: str, device: str | None, given: bytes, *options: str) -> bytes:
    if device:
        free_slots(device, "--loaded-session")  # systemd 252 leaves one behind each time.
        options = (*options, f"--tpm2-device={connection(device).removeprefix('device:')}")
    command = ["systemd-creds", verb, f"--name={CREDENTIAL_NAME}", *options, "-", "-"]
    return run(command, SYSTEMD_HINT, given=given)


class TangLock(Struct, frozen=True, tag_field="kind", tag="tang"):
    """A wrapping key that only an exchange with a Tang server gives back, through clevis."""

    url: str
    thumbprint: str
    jwe: str

    @classmethod
    def create(cls, url: str | None, thumbprint: str | None) -> tuple[Self, bytes]:
        url, thumbprint = tang_server(url, thumbprint)
        secret, hint = new_key(), f"{_tang_hint(url)} Check the thumbprint too."
        jwe = _bind(secret, hint, json.dumps({"url": url, "thp": thumbprint}))
        if thumbprint not in _signers(jwe, hint):
            problem = f"The server at {url} does not have the expected signing key."
            raise SiteError("custodian_failed", problem, hint)
        return cls(url, thumbprint, jwe), secret

    def open(self) -> bytes:
        command = ["clevis", "decrypt"]
        return run(command, _tang_hint(self.url), given=self.jwe.encode(), patience=TANG_PATIENCE)


def tang_server(url: str | None, thumbprint: str | None) -> tuple[str, str]:
    """Return both, checked. With no thumbprint, whoever answered at `url` could unseal the key."""
    url, hint = _tang_url(url), "Run tang-show-keys on the server."
    if thumbprint is None:
        raise UsageError("no_thumbprint", "This custody needs the Tang server's thumbprint.", hint)
    if not TANG_THUMBPRINT.fullmatch(thumbprint):
        problem = "A Tang thumbprint has 43 letters, digits, hyphens and underscores."
        raise UsageError("bad_custody", problem, hint)
    return url, thumbprint


def offered_thumbprint(url: str) -> str:
    """Return the thumbprint of whichever server answers at `url`, for a person to compare."""
    hint = _tang_hint(url := _tang_url(url))
    if not (signers := _signers(_bind(new_key(), hint, json.dumps({"url": url}), "-y"), hint)):
        raise SiteError("custodian_failed", f"The server at {url} has no signing key.", hint)
    return signers[0]


def _tang_url(url: str | None) -> str:
    if not url or not TANG_URL.fullmatch(url):
        problem = "This custody needs a Tang server's address, with no user name or password."
        raise UsageError("bad_tang_url", problem, "It looks like http://tang.example:7500.")
    return url.rstrip("/")


def _bind(secret: bytes, hint: str, *arguments: str) -> str:
    command = ["clevis", "encrypt", "tang", *arguments]
    return run(command, hint, given=secret, patience=TANG_PATIENCE).decode("ascii").strip()


def _signers(jwe: str, hint: str) -> list[str]:
    """Return the thumbprints of the signing keys in the advertisement that `jwe` is bound to."""
    given = jwe.partition(".")[0].encode()
    for step in (
        "b64 dec -i-",
        "fmt -j- -Og clevis -g tang -g adv -o-",
        "jwk use -i- -r -u verify -o-",
        "jwk thp -i- -a S256",
    ):
        given = run(["jose", *step.split()], hint, given=given)
    return given.decode("ascii").split()


def _tang_hint(url: str) -> str:
    return f"Check that clevis is installed and that the Tang server at {url} answers."


def run(
    command: list[str],
    hint: str,
    *,
    given: bytes = b"",
    folder: Path | None = None,
    patience: float = PATIENCE,
) -> bytes:
    """Run one of the system's sealing programs. Secrets pass only through pipes."""
    pipe = subprocess.PIPE
    try:
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=folder, start_new_session=True
        ) as process:
            try:
                output, errors = process.communicate(given, patience)
            except BaseException:
                with suppress(ProcessLookupError):  # The whole group: clevis is a shell script.
                    os.killpg(process.pid, signal.SIGKILL)
                raise
    except OSError as error:
        problem = f"Cannot run {command[0]}: {error.strerror}."
    except subprocess.TimeoutExpired:
        problem = f"{command[0]} did not answer in {patience} s."
    else:
        if process.returncode == 0:
            return output
        problem = f"{command[0]} failed: {_error_summary(errors) or process.returncode}."
    raise SiteError("custodian_failed", problem, hint)


def _error_summary(stderr: bytes) -> str:
    """Return only the program's own summary: the TPM library's trace can dump buffers."""
    lines = stderr.decode(errors="replace").splitlines()
    summaries = (line for line in lines if line.startswith(SUMMARIES))
    return next(summaries, "").removeprefix("ERROR: ")[:MAX_ERROR_CHARACTERS].rstrip(".")
