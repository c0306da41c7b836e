"""The command `console`."""

import ipaddress
import os
import time
from contextlib import closing
from pathlib import Path

import click

from hushgate.cli.options import FILE, open_site, stop_on_signals
from hushgate.cli.output import say
from hushgate.web.app import console_app
from hushgate.web.console import Console
from hushgate.web.server import Address, serving

PORT = 8470
# A gate on the same machine comes first.
NICENESS = 10


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=PORT, show_default=True)
@click.option("--listen", default="127.0.0.1", metavar="ADDRESS", help="Any other needs TLS.")
@click.option("--name", "names", multiple=True, metavar="HOST", help="A name that browsers use.")
@click.option("--certificate", type=FILE, metavar="FILE", help="Serve TLS with this PEM file.")
@click.option("--key", type=FILE, metavar="FILE", help="The certificate's private key.")
def console(
    port: int, listen: str, names: tuple[str, ...], certificate: Path | None, key: Path | None
) -> None:
    """Serve the front desk's pages and the HTTP API."""
    address = Address(port, listen, certificate, key)
    if not names and ipaddress.ip_address(listen).is_unspecified:
        raise click.UsageError("Give --name, with the name or address that browsers will use.")
    os.nice(NICENESS)
    shared, stop = Console(open_site(), open_site()), stop_on_signals()
    shared.warm_up()
    names = names or (listen,)
    with (
        serving(console_app(shared, names), address, names[0]) as url,
        closing(shared),
        open_site().watching_health(),
    ):
        say(f"The console is at {url}")
        if secret := shared.site.operators.invite_first_admin():
            say("It has no admin yet. This link makes one, and works once within a day:")
            say(f"{url}/#/welcome/{secret}")
        while not stop.is_set():  # A signal handler that sets an event can deadlock with a wait.
            time.sleep(0.2)
