"""Serves an app on loopback, or anywhere else with TLS, and checks every request's origin."""

import ipaddress
import socket
import ssl
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hushgate.errors import SiteError, UsageError
from hushgate.web.answers import HttpError, error_answer
from hushgate.web.connections import MAX_CONNECTIONS, Server

# A request's work may outlast its connection.
MAX_REQUESTS = 4 * MAX_CONNECTIONS
GOODBYE_SECONDS = 2

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")
CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' blob: data:; media-src blob:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'"
)
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": CONTENT_POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "camera=(self), microphone=(), geolocation=()",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Address:
    """Port 0 is any free one."""

    port: int
    host: str = "127.0.0.1"
    certificate: Path | None = None
    key: Path | None = None

    def __post_init__(self) -> None:
        try:
            address = ipaddress.ip_address(self.host)
        except ValueError:
            problem = f"{self.host} is not an IP address."
            raise UsageError("bad_address", problem, "Give one, such as 0.0.0.0.") from None
        if not (address.is_loopback or self.certificate):
            problem = "Beyond this machine, pictures and passwords need TLS."
            raise UsageError("needs_tls", problem, "Give a certificate and its key.")
        if self.key and not self.certificate:
            raise UsageError("needs_tls", "The key has no certificate.", "Give both.")


@contextmanager
def serving(app: ASGIApp, address: Address, name: str | None = None) -> Iterator[str]:
    """Yield the server's URL, under `name` if it has one, once it answers."""
    config = uvicorn.Config(
        app,
        ssl_certfile=address.certificate,
        ssl_keyfile=address.key,
        # A path can hold a name, and a journal outlives an erased person.
        access_log=False,
        log_level="critical",
        server_header=False,
        proxy_headers=False,
        lifespan="off",
        loop="asyncio",
        ws="none",
        limit_concurrency=MAX_REQUESTS,
        timeout_graceful_shutdown=GOODBYE_SECONDS,
    )
    try:
        config.load()
    except (ssl.SSLError, OSError):
        hint = "Give PEM files that belong together, with no passphrase on the key."
        raise UsageError("bad_certificate", "Cannot use the certificate or key.", hint) from None
    with _listening(address) as listener:
        server = Server(config, listener)
        thread = threading.Thread(target=server.run, name="HTTP", daemon=True)
        thread.start()
        try:
            while thread.is_alive() and not server.started:
                time.sleep(0.01)
            yield _url(address, name or address.host, listener.getsockname()[1])
        finally:
            server.should_exit = True
            thread.join(2 * GOODBYE_SECONDS)


def _listening(address: Address) -> socket.socket:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        place = address.host, address.port
        listener = socket.create_server(place, family=family, backlog=socket.SOMAXCONN)
    except OSError as error:
        problem = f"Cannot listen on port {address.port}: {error.strerror}."
        raise SiteError("port_taken", problem, "Choose another port.") from None
    # Connections inherit it. Without it, each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(address: Address, host: str, port: int) -> str:
    scheme = "https" if address.certificate else "http"
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"


class Guard:
    """Refuses a request for another host, as after DNS rebinding, or from another origin."""

    def __init__(self, app: ASGIApp, hosts: Collection[str] = ()) -> None:
        self._app, self._hosts = app, {*LOOPBACK_NAMES, *map(str.lower, hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_restricted(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        refusal = self._refusal(scope)
        app = error_answer(refusal) if refusal else self._app
        return await app(scope, receive, send_restricted)

    def _refusal(self, scope: Scope) -> HttpError | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if _host_name(host) not in self._hosts:
            hint = "Use the address that was printed at the start."
            return HttpError(400, "foreign_host", "This server does not have that name.", hint)
        own = f"{scope['scheme']}://{host}"
        if headers.get("origin", own) != own:
            return HttpError(403, "foreign_origin", "Another site's pages cannot call this one.")
        return None


def _host_name(host: str) -> str | None:
    try:
        parts = urlsplit(f"//{host}")
        is_plain = parts.netloc == host and parts.username is None and parts.port != 0
    except ValueError:
        return None
    return parts.hostname if is_plain else None
