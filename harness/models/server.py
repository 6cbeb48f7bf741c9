"""The gateway's door for programs: the providers' own protocols, on loopback."""

import asyncio
import gzip
import io
import json
import re
import secrets
import socket
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web

from harness.errors import AgentFailed, Outage, Stop, UserError
from harness.models.access import Access
from harness.models.call import LARGEST_BODY, PATHS, Answer, Call, Json
from harness.models.failures import Rejected
from harness.models.meter import Meter
from harness.models.routes import Route, Routes
from harness.scratch import scratch_folder

# Clients differ on whether the base URL ends in /v1, so any number of them will do.
ADDRESS = re.compile(rf"/([^/]+)(?:/v1)*/({'|'.join(PATHS)})")
PASSED_HEADERS = ("anthropic-beta", "anthropic-version", "openai-beta")
DEEPEST_BODY = 200
# After this many, a program that keeps retrying is answered at once, so its time-out can end it.
OUTAGES_PER_TRIAL = 2


@dataclass
class Guest:
    meter: Meter
    model: tuple[str, str] | None
    keep_alive: bool
    outages: int = 0
    handlers: set[asyncio.Task[Any]] = field(default_factory=set)


class Server:
    def __init__(
        self,
        routes: Routes,
        send: Callable[[Call, Meter], Awaitable[Answer]],
        stop: Callable[[str, Meter], None],
    ) -> None:
        self._routes = routes
        self._send = send
        self._stop = stop
        self._guests: dict[str, Guest] = {}
        self._clean_up = ExitStack()
        # $TMPDIR may be too long for the name of a socket.
        folder = self._clean_up.enter_context(scratch_folder("harness-gateway-", "/tmp"))
        self._socket = folder / "socket"
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._port: int = self._listener.getsockname()[1]
        app = web.Application(client_max_size=LARGEST_BODY)
        app.router.add_route("*", "/{address:.*}", self._handle)
        self._runner = web.AppRunner(
            app, handler_cancellation=True, auto_decompress=False, access_log=None
        )
        self._started = asyncio.create_task(self._start())

    async def _start(self) -> None:
        await self._runner.setup()
        await web.SockSite(self._runner, self._listener, backlog=1024).start()
        await web.UnixSite(self._runner, self._socket, backlog=1024).start()

    async def close(self) -> None:
        await self._started
        await self._runner.cleanup()
        self._clean_up.close()

    @asynccontextmanager
    async def admit(
        self, meter: Meter, model: str | None, keep_alive: bool
    ) -> AsyncIterator[Access]:
        await asyncio.shield(self._started)
        token = f"sk-harness-{secrets.token_hex(16)}"
        guest = Guest(meter, self._routes.split(model) if model else None, keep_alive)
        self._guests[token] = guest
        try:
            yield Access(token, self._port, self._socket, guest.model[0] if guest.model else None)
        finally:
            del self._guests[token]
            for handler in guest.handlers:
                handler.cancel()
            if guest.handlers:
                await asyncio.wait(guest.handlers)

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        guest = self._guests.get(bearer) or self._guests.get(request.headers.get("x-api-key", ""))
        if not guest:
            return _error("This key is not that of a running trial.", 401)
        handler = asyncio.create_task(self._answer(request, guest))
        guest.handlers.add(handler)
        handler.add_done_callback(guest.handlers.discard)
        response = await handler
        if not guest.keep_alive:
            response.force_close()
        return response

    async def _answer(self, request: web.Request, guest: Guest) -> web.StreamResponse:
        stream = web.StreamResponse(headers={"content-type": "text/event-stream"})
        if not guest.keep_alive:
            stream.force_close()

        async def forward(text: str) -> None:
            with suppress(ConnectionError):  # a program that hangs up cancels this handler
                await stream.prepare(request)
                await stream.write(text.encode())

        try:
            call = await self._read_call(request, guest)
            call.forward = forward
            if guest.outages >= OUTAGES_PER_TRIAL and guest.meter.outage:
                raise Outage(guest.meter.outage)
            answer = await self._send(call, guest.meter)
        except (AgentFailed, Outage, Stop, UserError) as error:
            if isinstance(error, UserError):
                self._stop(str(error), guest.meter)
            if not stream.prepared:
                guest.outages += isinstance(error, Outage)
                return _refusal(error)
            if isinstance(error, Rejected):
                await forward(f"event: error\ndata: {error.body}\n\n")
            elif request.transport:
                request.transport.close()  # a clean end would pass for a whole reply
            return stream
        if not answer.streamed:
            return web.json_response(text=answer.body)
        await forward(answer.body[call.forwarded :])
        return stream

    async def _read_call(self, request: web.Request, guest: Guest) -> Call:
        address = ADDRESS.fullmatch(request.path)
        if request.method != "POST" or not address:
            raise Rejected(f"The gateway serves only POST to {', '.join(PATHS)}.", 404)
        body = await _read_body(request)
        route = self._route(address[1], body.get("model"), guest)
        headers = {
            name: request.headers[name] for name in PASSED_HEADERS if name in request.headers
        }
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise Rejected("A header holds characters that are not printable ASCII.")
        query = "beta=true" if request.query.get("beta") == "true" else ""
        return Call(route, address[2], body | {"model": route.model}, headers, query)

    def _route(self, provider: str, model: object, guest: Guest) -> Route:
        if guest.model and guest.model[0] == provider:
            # A name from a program must not pick what is downloaded, or reach litellm.
            if provider not in self._routes.providers or model == "/".join(guest.model):
                return self._routes.route(*guest.model)
        elif provider not in self._routes.providers:
            raise Rejected(f"`{provider}` is not under `endpoints` in probe.yaml.", 404)
        if not isinstance(model, str) or not model:
            raise Rejected("The request names no `model`.")
        return self._routes.route(provider, model)


async def _read_body(request: web.Request) -> Json:
    too_large = Rejected(f"The request is larger than {LARGEST_BODY >> 20} MB.", 413)
    try:
        data = _decompressed(await request.read(), request.headers.get("content-encoding"))
        if len(data) > LARGEST_BODY:
            raise too_large
        body = json.loads(data)
    except web.HTTPRequestEntityTooLarge:
        raise too_large from None
    except (ValueError, OSError, EOFError, zlib.error, RecursionError) as error:
        raise Rejected(f"The request is not readable JSON: {error}") from None
    if not isinstance(body, dict) or _is_too_deep(body):
        raise Rejected(f"The request must be a JSON object, at most {DEEPEST_BODY} levels deep.")
    return body


def _decompressed(data: bytes, encoding: str | None) -> bytes:
    if encoding == "gzip":
        return gzip.GzipFile(fileobj=io.BytesIO(data)).read(LARGEST_BODY + 1)
    if encoding == "deflate":
        return zlib.decompressobj().decompress(data, LARGEST_BODY + 1)
    if encoding == "zstd":
        from compression.zstd import ZstdError, ZstdFile

        try:
            return ZstdFile(io.BytesIO(data)).read(LARGEST_BODY + 1)
        except ZstdError as error:
            raise ValueError(error) from None
    return data


def _is_too_deep(body: Json) -> bool:
    level: list[Any] = [body]
    for _ in range(DEEPEST_BODY):
        inner = (item for box in level for item in (box.values() if type(box) is dict else box))
        if not (level := [item for item in inner if isinstance(item, dict | list)]):
            return False
    return True


def _refusal(error: Exception) -> web.Response:
    if not isinstance(error, Rejected):
        return _error(str(error), 400)  # the one status that no client retries
    if error.body:
        return web.json_response(text=error.body, status=error.status)
    return _error(str(error), error.status)


def _error(message: str, status: int) -> web.Response:
    """In a shape that OpenAI's and Anthropic's clients both read."""
    error = {"type": "invalid_request_error", "message": f"harness gateway: {message}"}
    return web.json_response({"type": "error", "error": error}, status=status)
