"""A wrapping key that only an exchange with a Tang server gives back, through clevis."""

import json
import re
from typing import Self

from msgspec import Struct

from hushgate.crypto.custody.programs import run
from hushgate.crypto.keys import new_key
from hushgate.errors import SiteError, UsageError

# In seconds. clevis itself waits for ever on a server that takes the call and says nothing.
PATIENCE = 20
# No user name or password: the address is stored, shown and passed as an argument.
URL = re.compile(r"https?://([\w.-]+|\[[0-9A-Fa-f:.]+\])(:\d{1,5})?(/[\w./~-]*)?", re.ASCII)
# SHA-256 only. This also keeps out "any", which tells clevis to trust every server.
THUMBPRINT = re.compile(r"[\w-]{43}", re.ASCII)


class TangLock(Struct, frozen=True, tag_field="kind", tag="tang"):
    url: str
    thumbprint: str
    jwe: str

    @classmethod
    def create(cls, url: str | None, thumbprint: str | None) -> tuple[Self, bytes]:
        """With no `thumbprint`, whichever server answers at `url` is trusted."""
        if not url or not URL.fullmatch(url):
            problem = "This custody needs a Tang server's address, with no user name or password."
            raise UsageError("bad_tang_url", problem, "It looks like http://tang.example:7500.")
        if thumbprint is not None and not THUMBPRINT.fullmatch(thumbprint):
            problem = "A Tang thumbprint has 43 letters, digits, hyphens and underscores."
            raise UsageError("bad_custody", problem, "Run tang-show-keys on the server.")
        url, secret = url.rstrip("/"), new_key()
        command, hint = ["clevis", "encrypt", "tang"], _hint(url)
        if thumbprint:
            command.append(json.dumps({"url": url, "thp": thumbprint}))
            hint += " Check the thumbprint too."
        else:
            command += [json.dumps({"url": url}), "-y"]
        jwe = run(command, hint, given=secret, patience=PATIENCE).decode("ascii").strip()
        signers = _signers(jwe, hint)
        if not signers or thumbprint not in (None, *signers):
            problem = f"The server at {url} does not have the expected signing key."
            raise SiteError("custodian_failed", problem, hint)
        return cls(url, thumbprint or signers[0], jwe), secret

    def open(self) -> bytes:
        command = ["clevis", "decrypt"]
        return run(command, _hint(self.url), given=self.jwe.encode(), patience=PATIENCE)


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


def _hint(url: str) -> str:
    return f"Check that clevis is installed and that the Tang server at {url} answers."
