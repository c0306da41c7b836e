"""The command `demo`: it runs the others on bundled synthetic fingers in a temporary site."""

import shlex
import tempfile
from contextlib import chdir
from importlib import resources
from pathlib import Path

import click

from hushgate.cli.output import say
from hushgate.errors import SiteError
from hushgate.site import Site
from hushgate.support.paths import STORE_FILE

# Each command, with the exit code that it must give.
SCRIPT = {
    "Make a site, and enrol three synthetic fingers from three impressions each.": [
        ("init --modality finger", 0),
        ("enroll --from-dir people", 0),
    ],
    "Fresh impressions are recognised, and a stranger is not.": [
        ("verify door/ana.png", 0),
        ("verify door/bo.png", 0),
        ("verify door/chidi.png", 0),
        ("verify door/stranger.png", 1),
    ],
    "Revoking erases a person.": [("revoke Bo", 0), ("verify door/bo.png", 1), ("list", 0)],
}
DIGESTS_SHOWN = 5


@click.command()
@click.option("--console", is_flag=True, help="Serve the console and a simulated door instead.")
@click.option("--port", type=click.IntRange(0, 65535), help="The console's. Default: 8470.")
@click.pass_context
def demo(context: click.Context, console: bool, port: int | None) -> None:
    """See it work, offline, in a temporary site."""
    if console:  # The web framework is slow to import.
        from hushgate.cli.console import PORT, serve_demo

        serve_demo(PORT if port is None else port)
        return
    if port is not None:
        raise click.UsageError("--port goes with --console.")
    prints = resources.files("hushgate") / "demo_prints"
    with tempfile.TemporaryDirectory(prefix="hushgate-") as folder, chdir(str(prints)):
        for heading, commands in SCRIPT.items():
            say(f"# {heading}")
            for command, expected in commands:
                say(f"$ hushgate {command}")
                if _run(context, "--site", folder, *shlex.split(command)) != expected:
                    problem = f"`hushgate {command}` gave the wrong result."
                    raise SiteError("self_test_failed", problem, "Install Hushgate again.")
            say("")
        _show_store(Path(folder))


def _run(context: click.Context, *arguments: str) -> object:
    try:
        return context.find_root().command.main(arguments, standalone_mode=False) or 0
    except SystemExit as stop:
        return stop.code


def _show_store(folder: Path) -> None:
    say(f"# {STORE_FILE} is encrypted. It holds names, dates and keyed digests, and no image.")
    with Site(folder) as site:
        for person in site.store.people():
            for credential_id in site.store.credentials_of(person):
                digests = site.store.credential(credential_id)[1].digests
                first = digests[:DIGESTS_SHOWN].tobytes().hex(" ", digests.itemsize)
                say(f"{person.name:<6} {len(digests):,} digests: {first} ...")
    say("Without site.key the file shows nothing. With it, digests are as good as templates.")
    say("Start your own site with `hushgate init --modality finger`; this one is now deleted.")
