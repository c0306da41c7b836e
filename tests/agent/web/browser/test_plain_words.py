"""No message reaches a page with a command, a setting or a field's name in it."""

import ast
import re
from pathlib import Path

import hushgate

PACKAGE = Path(hushgate.__file__).parent
# The console cannot call the first two, and the rest raise nothing in a site that is open.
NOT_REACHED = ("cli/", "install/", "device/provisioning.py", "tabular/")
JARGON = re.compile(
    r"`|hushgate[ -][a-z]|\s--[a-z]|\.toml|\[[a-z.]+\]|\b[a-z]+_[a-z]+\b|^[a-z_]+: "
)
IN_A_PAGE = "async (all) => all.map((await import('./plain-words.js')).plainly)"


def sentences_in(tree):
    """Yield each text that ends as a sentence does, with X for what is filled in."""
    if isinstance(tree, ast.Expr) and isinstance(tree.value, ast.Constant):
        return  # A docstring.
    if isinstance(tree, ast.JoinedStr | ast.Constant):
        parts = getattr(tree, "values", [tree])
        text = "".join(str(one.value) if isinstance(one, ast.Constant) else "X" for one in parts)
        if " " in text and text.endswith("."):
            yield text
        return
    for child in ast.iter_child_nodes(tree):
        yield from sentences_in(child)


def test_every_message_is_put_into_plain_words(console, open_page):
    page = open_page(console.url)
    messages = [
        text
        for path in sorted(PACKAGE.rglob("*.py"))
        if not path.relative_to(PACKAGE).as_posix().startswith(NOT_REACHED)
        for text in sentences_in(ast.parse(path.read_text()))
    ]
    assert sum(bool(JARGON.search(one)) for one in messages) > 50
    assert not "\n".join(filter(JARGON.search, page.evaluate(IN_A_PAGE, messages)))

    desk = console.client("desk")
    too_long = desk.post("people", json={"name": "x" * 5000}).json()["message"]
    examples = {
        too_long: "Full name: That is too long. The limit is 1024.",
        "starts: That is not a date.": "Access starts: That is not a date.",
        "Its gate is not running. Start it with `hushgate gate`.": (
            "Its gate is not running. Tell your installer."
        ),
        "Cannot use `door.relay.pin`: busy.": (
            "Something is wrong with how this site is set up. Tell your installer."
        ),
        "O`Brien has that card. Clear theirs first.": "O`Brien has that card. Clear theirs first.",
        "my_photo.jpg: It is too dark.": "my_photo.jpg: It is too dark.",
    }
    assert page.evaluate(IN_A_PAGE, list(examples)) == list(examples.values())
