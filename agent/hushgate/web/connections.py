"""Accepts connections, drops those that stall, and makes room for each new one.

Uvicorn has no deadline for a request, and at its limit it refuses the newcomer, who may be
sending a lockdown. Nor does it see a connection until its TLS handshake is over.
"""

import asyncio
import socket
from collections import Counter
from contextlib import suppress

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

MAX_CONNECTIONS = 256
# How long a client may keep the server waiting. What it sends earns that time back.
PATIENCE_SECONDS = 20.0
MIN_BYTES_A_SECOND = 500
TICK_SECONDS = 0.5
# The key in a request's state under which the app names a caller whom it knows.
CALLER = "caller"


class Connection(H11Protocol):
    def __init__(self, server: uvicorn.Server, link: socket.socket, address: str) -> None:
        super().__init__(server.config, server.server_state, {})
        self._link, self._address = link, address
        self._ended = asyncio.Event()
        self.patience, self.last_heard = PATIENCE_SECONDS, self.loop.time()

    @property
    def holder(self) -> tuple[str, str]:
        """Its address, and who made its latest request if they had signed in."""
        return self._address, self.scope["state"].get(CALLER, "") if self.scope else ""

    @property
    def awaits_client(self) -> bool:
        """Whether the client owes a handshake, a request, or the rest of a body."""
        if self.cycle is None:
            return True
        if self.transport.is_closing() or self.flow.read_paused:
            return False
        return self.cycle.response_complete or self.cycle.more_body

    async def serve(self) -> None:
        """Return once the connection has ended."""
        with suppress(OSError):  # The handshake failed.
            await self.loop.connect_accepted_socket(lambda: self, self._link, ssl=self.config.ssl)
            await self._ended.wait()

    def drop(self) -> None:
        """Shut the socket down, which ends a handshake, a read and a write alike."""
        with suppress(OSError):
            self._link.shutdown(socket.SHUT_RDWR)
        if self.transport:
            self.transport.abort()

    def data_received(self, data: bytes) -> None:
        self.patience = min(self.patience + len(data) / MIN_BYTES_A_SECOND, PATIENCE_SECONDS)
        self.last_heard = self.loop.time()
        super().data_received(data)

    def on_response_complete(self) -> None:
        self.patience = PATIENCE_SECONDS
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._ended.set()
        super().connection_lost(exc)


class Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, listener: socket.socket) -> None:
        super().__init__(config)
        self._listener = listener
        self._open: set[Connection] = set()
        self._serving: set[asyncio.Task[None]] = set()  # The loop keeps only weak references.

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self._listener.setblocking(False)
        self._chores = [asyncio.create_task(one) for one in (self._accept(), self._drop_stalled())]
        await super().startup([])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for chore in self._chores:
            chore.cancel()
        await asyncio.wait(self._chores)
        await super().shutdown([self._listener])

    async def _accept(self) -> None:
        while True:
            try:
                link, (address, *_) = await asyncio.get_running_loop().sock_accept(self._listener)
            except OSError:  # The client has left, or the process has no file to spare.
                await asyncio.sleep(TICK_SECONDS)
                continue
            if len(self._open) >= MAX_CONNECTIONS:
                self._drop(self._most_dispensable())
            self._start(Connection(self, link, address))
            await asyncio.sleep(0)  # A burst must not keep the open ones from being read.

    def _start(self, connection: Connection) -> None:
        task = asyncio.create_task(connection.serve())
        self._open.add(connection)
        self._serving.add(task)
        task.add_done_callback(self._serving.discard)
        task.add_done_callback(lambda _: self._open.discard(connection))

    def _most_dispensable(self) -> Connection:
        """Choose the longest silent connection of whoever holds the most."""
        held = Counter(one.holder for one in self._open)
        return max(self._open, key=lambda one: (held[one.holder], -one.last_heard))

    async def _drop_stalled(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            for connection in [one for one in self._open if one.awaits_client]:
                connection.patience -= TICK_SECONDS
                if connection.patience < 0:
                    self._drop(connection)

    def _drop(self, connection: Connection) -> None:
        self._open.discard(connection)
        connection.drop()
