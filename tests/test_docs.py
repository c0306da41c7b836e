"""The manual's links resolve, and it covers the command line."""

import re

import click
import pytest

from hushgate.cli import main
from tests.support import REPOSITORY

PAGES = [
    REPOSITORY / "README.md",
    REPOSITORY / "CHANGELOG.md",
    *sorted(REPOSITORY.glob("docs/**/*.md")),
    *sorted(REPOSITORY.glob("firmware_notes/*.md")),
]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.S | re.M)


def anchors(page):
    """Return the anchors that GitHub makes of the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Yield the file and the anchor of each link within the repository."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def subcommands(group):
    context = click.Context(group)
    return {name: group.get_command(context, name) for name in group.list_commands(context)}


def options(command):
    for parameter in command.params:
        if isinstance(parameter, click.Option) and not parameter.hidden:
            yield from parameter.opts + parameter.secondary_opts
    if isinstance(command, click.Group):
        for subcommand in subcommands(command).values():
            yield from options(subcommand)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_every_link_resolves(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_links_every_page():
    assert set(PAGES[1:]) - {file for file, _ in links(PAGES[0])} == set()


def test_the_index_of_commands_links_every_command():
    linked = re.findall(r"\[`([a-z-]+)`\]\(", prose(REPOSITORY / "docs/commands.md"))
    assert subcommands(main).keys() - set(linked) == set()


def test_every_option_is_named_on_some_page():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    assert set(options(main)) - set(re.findall(r"--[a-z][a-z-]*", text)) == set()


def test_every_test_that_the_threat_model_names_exists():
    rows = re.findall(r"^\|.*\| (`\S+\.py.*) \|$", prose(REPOSITORY / "docs/threat-model.md"), re.M)
    assert rows
    for row in rows:
        for file, test in re.findall(r"`(?:([^`]+\.py)(?:::)?)?(test_\w+)?`", row):
            if file:  # A test with no file is in the one before it.
                source = (REPOSITORY / "tests/agent" / file).read_text("utf-8")
            assert not test or f"def {test}(" in source, row
