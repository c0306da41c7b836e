"""The command line. Only this package prints or exits."""

from pathlib import Path

import click

from hushgate import __version__
from hushgate.cli.dispatch import Commands, Program, login_name, resume_collector
from hushgate.support.operator import acting_as

# Each command's module in this package, and its name there. Only the one that is run is loaded.
COMMANDS = {
    "demo": "demo:demo",
    "setup": "setup:setup",
    "init": "upkeep:init",
    "enroll": "people:enroll",
    "verify": "verify:verify",
    "list": "people:list_people",
    "revoke": "people:revoke",
    "person": "person:person",
    "badge": "badge:badge",
    "roster": "roster:roster",
    "purge": "person:purge",
    "group": "rules:group",
    "holidays": "rules:holidays",
    "timezone": "rules:timezone",
    "console": "console:console",
    "operator": "operators:operator",
    "token": "operators:token",
    "gate": "gate:gate",
    "door": "door:door",
    "log": "log:log",
    "why": "rules:why",
    "attendance": "log:attendance",
    "pair": "pair:pair",
    "unpair": "pair:unpair",
    "gates": "pair:gates",
    "sync": "pair:sync",
    "backup": "key:backup",
    "nightly-backup": "setup:nightly_backup",
    "restore": "key:restore",
    "key": "key:key",
    "doctor": "upkeep:doctor",
    "calibrate": "upkeep:calibrate",
    "audit": "upkeep:audit",
    "prove": "verify:prove",
    "models": "upkeep:models",
    "score": "score:score",
    "capture-check": "upkeep:capture_check",
}


@click.group(
    cls=Program,
    commands=Commands(COMMANDS),
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.option(
    "--site",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The site's folder. Default: $HUSHGATE_SITE, else your data folder.",
)
@click.version_option(__version__, message="hushgate %(version)s")
@click.pass_context
def main(context: click.Context, site: Path | None) -> None:
    """Enrol and recognise people offline, storing only keyed digests.

    \b
    Exit codes: 0 done or match, 1 no match, 2 usage error, 3 unusable sample,
    4 site problem, 5 refused by policy.
    """
    resume_collector()
    context.obj = site
    context.with_resource(acting_as(login_name()))
