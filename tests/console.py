"""A running console with an operator and a token of each role, and a browser that watches it."""

import os
import re
import subprocess
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import msgspec
from nacl import pwhash

from hushgate import Badge, Site
from hushgate.site.operators import ROLES, Account
from hushgate.web.app import console_app
from hushgate.web.console import Console
from hushgate.web.server import Address, serving
from tests.simulators.broker import system_program

PASSWORD = "four unrelated words here"
SIZES = {"phone": (375, 740), "tablet": (820, 1100), "desktop": (1280, 800)}
WCAG_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]
# Only the violations come back: copying every passed check out of the page is slow.
FIND_VIOLATIONS = """async (runOnly) => {
  const { violations } = await axe.run({ runOnly, resultTypes: ["violations"] });
  return { violations };
}"""
# The cheapest Argon2id hash, to spare each test three real ones.
_HASH = pwhash.argon2id.str(PASSWORD.encode(), 1, 8192).decode()


class RunningConsole(ExitStack):
    """Its operators and tokens are named after their roles."""

    def __init__(self, site, **options):
        super().__init__()
        self.site, self._tokens = site, {}
        for role in ROLES:
            operator = site.operators._new("operator", role, role)
            operator = msgspec.structs.replace(operator, password_set=operator.created)
            site.operators._save(Account(operator, _HASH))
        background = self.enter_context(Site(site.folder, clock=site.device.clock))
        self.console = Console(site, background, **options)
        self._server = self.enter_context(ExitStack())
        self.port = 0
        self.start()

    def start(self):
        """After `stop`, it comes back on the same port, with the same sign-ins."""
        self.console.closing.clear()
        self.url = self._server.enter_context(
            serving(console_app(self.console), Address(self.port))
        )
        self._server.enter_context(closing(self.console))
        self.port = httpx.URL(self.url).port

    def stop(self):
        self._server.close()

    def client(self, role=None):
        """Its paths are relative to /api/v1/. With no role it has no credentials."""
        if role and role not in self._tokens:
            self._tokens[role] = self.site.operators.add_token(role, role)
        headers = {"Authorization": f"Bearer {self._tokens[role]}"} if role else {}
        options = {"headers": headers, "timeout": 60, "trust_env": False, "verify": False}
        return self.enter_context(httpx.Client(base_url=f"{self.url}/api/v1/", **options))

    def sign_in_link(self, role):
        secret = self.console.sign_ins.new_link(self.site.operators.named(role))
        return f"{self.url}/#/sign-in/{secret}"


def badges_on(sheet):
    """Print a PDF with poppler, and read its badges in the order of the page."""
    import zxingcpp
    from PIL import Image

    with tempfile.TemporaryDirectory() as folder:
        command = [system_program("pdftoppm"), "-r", "150", "-gray", "-", f"{folder}/page"]
        subprocess.run(command, input=sheet, check=True)
        pages = [zxingcpp.read_barcodes(Image.open(one)) for one in sorted(Path(folder).iterdir())]

    def place(code):
        return code.position.top_left.y // 50, code.position.top_left.x

    return [Badge.require(code.text) for page in pages for code in sorted(page, key=place)]


def watch_for_errors(page, errors):
    """A browser also reports each refused or failed request, which is no fault of the page's."""

    def heard(message):
        is_expected = message.text.startswith("Failed to load resource") and (
            "status of 500" not in message.text
            and ("/api/" in message.location["url"] or "net::ERR" in message.text)
        )
        if message.type == "error" and not is_expected:
            errors.append(f"{message.text} at {message.location['url']}")

    page.on("console", heard)
    page.on("pageerror", lambda error: errors.append(str(error)))


def check_page(page, name):
    """Fail on a command in the text, or at any size on poor accessibility or sideways scrolling.

    With $HUSHGATE_SCREENSHOTS set to a folder, save a picture at each size there too.
    """
    from axe_playwright_python.base import AXE_SCRIPT, AxeResults

    shown = page.locator("body").inner_text()
    for command in page.locator("code").all_inner_texts():  # Only admins are shown these.
        shown = shown.replace(command, "")
    assert not re.search("`|hushgate [a-z]", shown), f"{name} names a command"
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    for size, (width, height) in SIZES.items():
        page.set_viewport_size({"width": width, "height": height})
        if folder := os.environ.get("HUSHGATE_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{size}.png"), full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, f"{name} on a {size}"
        if size != "tablet":
            found = AxeResults(page.evaluate(FIND_VIOLATIONS, WCAG_AA))
            assert not found.violations_count, found.generate_report()
