"""The gateway. Every model call passes here for its key, retries, budget, price and replay."""

import asyncio
import itertools
import json
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from harness.config.probe import ProbeSettings
from harness.digest import digest
from harness.errors import Outage, Stop
from harness.masking import Masker
from harness.models import prices
from harness.models.access import Access
from harness.models.budget import Budget
from harness.models.call import CHAT, COUNT_TOKENS, Answer, Call, Json
from harness.models.failures import Broken, Rejected, Stalled, Transient
from harness.models.local.source import folder_version
from harness.models.meter import Meter
from harness.models.replay import request_key
from harness.models.reply import Reply, read_reply
from harness.models.retries import Lane
from harness.models.routes import LOCAL, USUAL_URLS, Route, Routes
from harness.models.transports import Transports, is_embedded
from harness.models.usage import Usage, estimate_usage
from harness.models.workspaces import moved
from harness.transcripts.transcript import Tokens

if TYPE_CHECKING:
    from harness.models.server import Server

LONG_WAIT_SECONDS = 10


class Gateway:
    """Serves one run, under one budget. Use it with `async with`."""

    def __init__(self, settings: ProbeSettings) -> None:
        self._routes = Routes(settings.endpoints)
        self.budget = Budget(settings.budget)
        self._transports = Transports(patience=settings.timeout)
        self._lanes: defaultdict[Route, Lane] = defaultdict(Lane)
        self._server: Server | None = None
        self._replay = settings.replay
        self._long_wait = min(LONG_WAIT_SECONDS, settings.timeout / 2)
        self.secrets = self._routes.keys
        self._masker = Masker(self.secrets)
        self.spent = self.budget.spent
        self.stopped: str | None = None
        """Why the run cannot go on. Once it is set, no further call is paid for."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._server:
            await self._server.close()
        await self._transports.close()

    async def prepare(self, model: str) -> None:
        """Raise UserError for a missing key, extra or provider. Loads the embedded model."""
        await self._transports.prepare(self._route(model))

    def has_key(self, provider: str) -> bool:
        return self._routes.has_key(provider)

    def fingerprint(self, model: str | None) -> str:
        """What serves a model: its endpoint or files. With None, all that a program may call."""
        provider, name = self._routes.split(model) if model is not None else ("", "")
        files = folder_version(name) if provider == LOCAL else None
        return self._routes.fingerprint(model) + (files or "")

    def price(self, model: str, tokens: Tokens) -> float | None:
        return _price(Route(*self._routes.split(model)), Usage(tokens))

    async def chat(
        self,
        model: str,
        messages: list[Json],
        meter: Meter,
        *,
        params: Mapping[str, Any] = {},
        tools: Sequence[Json] = (),
    ) -> Reply:
        """One chat completion from any provider. Raises AgentFailed, Outage or Stop."""
        route = self._route(model)
        body = {**params, "model": route.model, "messages": messages}
        if tools:
            body["tools"] = list(tools)
        if "max_tokens" in body and route.base_url == USUAL_URLS["openai"]:
            # OpenAI's reasoning models refuse the older name.
            body.setdefault("max_completion_tokens", body.pop("max_tokens"))
        answer = await self._send(Call(route, CHAT, body), meter)
        return read_reply(json.loads(answer.body))

    @asynccontextmanager
    async def admit(
        self, meter: Meter, model: str | None = None, *, keep_alive: bool = True
    ) -> AsyncIterator[Access]:
        """Let a program call models on loopback, with a token that dies on exit.

        A program that forks needs `keep_alive=False`, or its children share a connection.
        """
        if not self._server:
            from harness.models.server import Server

            self._server = Server(self._routes, self._send, self._stop)
        async with self._server.admit(meter, model, keep_alive) as access:
            yield access

    def _route(self, model: str) -> Route:
        return self._routes.route(*self._routes.split(model))

    def _stop(self, reason: str, meter: Meter) -> None:
        meter.stopped = self.stopped = self.stopped or self._masker.text(reason)

    async def _send(self, call: Call, meter: Meter) -> Answer:
        if call.path == COUNT_TOKENS:  # free, and no step of the agent's
            with meter.calling():
                return await self._ask(call, meter, took=lambda seconds: None)
        meter.require_room()
        if meter.on_request:
            meter.on_request(call.body)
        with meter.calling() as took, self._if_abandoned(call, meter, took):
            answer, replayed = await self._replay_or_ask(call, meter, took)
            took(answer.seconds)
        meter.count(answer, replayed=replayed)
        self.spent.replayed_calls += replayed
        _mend(call, meter)
        return answer

    @contextmanager
    def _if_abandoned(
        self, call: Call, meter: Meter, took: Callable[[float], None]
    ) -> Iterator[None]:
        """A program that hangs up has used its time. After a long silence, it met an outage."""
        began, counted = time.monotonic(), meter.elapsed()
        try:
            yield
        except asyncio.CancelledError:
            seconds = time.monotonic() - began
            if seconds - (meter.elapsed() - counted) >= self._long_wait:
                cause = f"{call.route.provider} had not answered after {seconds:.0f} s"
                meter.unmended.setdefault(_conversation(call), cause)
            took(seconds)
            raise

    async def _replay_or_ask(
        self, call: Call, meter: Meter, took: Callable[[float], None]
    ) -> tuple[Answer, bool]:
        ask = partial(self._ask, call, meter, took)
        if not meter.tape or not self._replay:
            return await ask(), False
        key = request_key(call, meter.workspace)
        slot = next((key, n) for n in itertools.count() if (key, n) not in meter.replies)
        meter.replies[slot] = None
        try:
            answer, replayed = await meter.tape.play(slot, meter.arm, ask)
        except BaseException:
            del meter.replies[slot]  # a program's own retry is the same occurrence
            raise
        meter.replies[slot] = answer = moved(answer, meter.workspace)
        return answer, replayed

    async def _ask(self, call: Call, meter: Meter, took: Callable[[float], None]) -> Answer:
        await self._transports.prepare(call.route)
        self._transports.load(call)
        try:
            return await self._lanes[call.route].run(partial(self._attempt, call, meter, took))
        except Stop as stop:
            self._stop(str(stop), meter)
            raise

    async def _attempt(self, call: Call, meter: Meter, took: Callable[[float], None]) -> Answer:
        if self.stopped:
            raise Stop(self.stopped)
        self.budget.require_room(free=is_embedded(call.route))
        began = time.monotonic()
        try:
            body, streamed, usage = await self._transports.send(
                call, progress=lambda: took(time.monotonic() - began)
            )
        except Rejected:
            took(time.monotonic() - began)  # or a program that repeats it would never time out
            _mend(call, meter)
            raise
        except (Transient, asyncio.CancelledError) as failure:
            if call.forwarded or isinstance(failure, Broken | Stalled | asyncio.CancelledError):
                self._reserve(call.route, estimate_usage(call.payload))
            if isinstance(failure, Transient) and call.path != COUNT_TOKENS:
                meter.unmended[_conversation(call)] = str(failure)
            if isinstance(failure, Transient) and call.forwarded:
                raise Outage(str(failure)) from None
            raise
        seconds = time.monotonic() - began
        tokens, cost = (usage.tokens, _price(call.route, usage)) if usage else (None, None)
        if call.path != COUNT_TOKENS:
            self.budget.charge(tokens.total if tokens else 0, cost)
            if not usage:
                self._reserve(call.route, estimate_usage(call.payload, body))
        return Answer(body, streamed, tokens, cost, seconds, meter.workspace)

    def _reserve(self, route: Route, estimate: Usage) -> None:
        self.budget.reserve(estimate.tokens.total, _price(route, estimate))


def _price(route: Route, usage: Usage) -> float | None:
    return 0.0 if is_embedded(route) else prices.price(route.provider, route.model, usage)


def _conversation(call: Call) -> str:
    """What a program's retry has in common with the call that failed. It may stop streaming."""
    return digest(call.body.get("messages"), call.body.get("input"))


def _mend(call: Call, meter: Meter) -> None:
    if meter.unmended:
        meter.unmended.pop(_conversation(call), None)
