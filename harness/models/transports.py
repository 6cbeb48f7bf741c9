"""Picks the transport for a call, and loads each one only when it is first needed."""

import asyncio
import json
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING

from harness.models.call import CHAT, Call, Json
from harness.models.events import completion_as_stream
from harness.models.failures import Broken, Rejected
from harness.models.protocols import read_document
from harness.models.routes import LOCAL, Route
from harness.models.usage import Usage

if TYPE_CHECKING:
    from harness.models.direct import Direct
    from harness.models.local.engine import LocalModel
    from harness.models.through_litellm import ThroughLitellm


def is_embedded(route: Route) -> bool:
    return route.provider == LOCAL and not route.base_url


def is_direct(route: Route, path: str) -> bool:
    return bool(route.base_url) and (route.provider, path) != ("anthropic", CHAT)


class Transports:
    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._direct: Direct | None = None
        self._litellm: ThroughLitellm | None = None
        self._embedded: dict[str, LocalModel] = {}
        self._ready: set[Route] = set()
        self._loading = asyncio.Lock()

    async def prepare(self, route: Route) -> None:
        """Raises UserError for a model that cannot be called."""
        if route.base_url or route in self._ready:
            return
        async with self._loading:
            if route in self._ready:
                return
            if is_embedded(route):
                self._embedded[route.model] = await _load_embedded(route.model)
            else:
                from harness.models import through_litellm

                through_litellm.require_usable(route)
            self._ready.add(route)

    def load(self, call: Call) -> None:
        """Do the slow imports, which must not count as the time of a call."""
        if is_direct(call.route, call.path):
            if not self._direct:
                from harness.models.direct import Direct

                self._direct = Direct(self._patience)
        elif not is_embedded(call.route) and not self._litellm:
            from harness.models.through_litellm import ThroughLitellm

            self._litellm = ThroughLitellm(self._patience)

    async def send(
        self, call: Call, progress: Callable[[], None]
    ) -> tuple[str, bool, Usage | None]:
        """One attempt: the reply, whether it is a stream, and its usage."""
        if self._direct and is_direct(call.route, call.path):
            return await self._direct.send(call, progress)
        if call.path != CHAT:
            raise Rejected(f"`{call.route.provider}` models serve only {CHAT}, not {call.path}.")
        completion = await self._complete(call)
        text = call.route.mask(json.dumps(completion))
        try:
            usage = read_document(call, text, {})
        except ValueError as error:
            raise Broken(
                f"{call.route.provider} sent a reply that cannot be read: {error}"
            ) from None
        if call.wants_stream:
            text = completion_as_stream(json.loads(text), with_usage=call.wants_stream_usage)
        return text, call.wants_stream, usage

    async def _complete(self, call: Call) -> Json:
        if self._litellm and not is_embedded(call.route):
            return await self._litellm.complete(call)
        try:
            return await self._embedded[call.route.model].complete(call.body)
        except ValueError as error:
            raise Rejected(str(error)) from None

    async def close(self) -> None:
        if self._direct:
            await self._direct.close()
        if self._litellm:
            await self._litellm.close()
        for model in self._embedded.values():
            model.close()


async def _load_embedded(hub_id: str) -> LocalModel:
    from harness.models.local.engine import LocalModel

    loaded: Future[LocalModel] = Future()
    loaded.set_running_or_notify_cancel()

    def load() -> None:
        try:
            loaded.set_result(LocalModel(hub_id))
        except Exception as error:
            loaded.set_exception(error)

    # Ctrl-C would wait for one of asyncio's own threads, and so for the whole download.
    threading.Thread(target=load, daemon=True).start()
    return await asyncio.wrap_future(loaded)
