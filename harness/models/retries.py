"""Bounded, visible retries, and a limit on calls at once that follows the provider's rate limit."""

import asyncio
import logging
import math
import random
from collections import deque
from collections.abc import Awaitable, Callable

from harness.errors import Outage, Stop
from harness.models.failures import RateLimited, Stalled, Transient

ATTEMPTS = 5
STALLS = 2
# Rate limits are counted by the minute, so one that outlasts this is a quota.
RATE_LIMIT_SECONDS = 90
OUTAGES_IN_A_ROW = 32
SECONDS_BETWEEN_WARNINGS = 10

log = logging.getLogger("harness")


class Lane:
    """The calls to one model. A 429 halves how many run at once; each success widens it again."""

    def __init__(self) -> None:
        self._width = math.inf
        self._running = 0
        self._queue: deque[asyncio.Future[None]] = deque()
        self._narrowed_at = self._succeeded_at = self._closed_until = self._warned_at = -math.inf
        self._outages = 0
        self._retries = 0

    async def run[T](self, attempt: Callable[[], Awaitable[T]]) -> T:
        failures: list[tuple[float, Transient]] = []
        while True:
            try:
                return await self._in_turn(attempt)
            except Transient as failure:
                failures.append((_now(), failure))
                self._require_hope(failures)
                wait = _wait(failure, len(failures))
                self._warn(failure, wait)
            await asyncio.sleep(wait)

    async def _in_turn[T](self, attempt: Callable[[], Awaitable[T]]) -> T:
        await self._enter()
        try:
            while (began := _now()) < self._closed_until:
                await asyncio.sleep(self._closed_until - began)
            result = await attempt()
        except RateLimited as limited:
            now = _now()
            self._closed_until = max(self._closed_until, now + (limited.wait or 0))
            if began > self._narrowed_at:  # calls that left together narrow it once
                self._width = max(1, min(self._width, self._running) / 2)
                self._narrowed_at = now
            raise
        else:
            self._width += 1 / self._width
            self._succeeded_at = _now()
            self._outages = 0
            return result
        finally:
            self._leave()

    async def _enter(self) -> None:
        if self._running + 1 <= self._width:
            self._running += 1
            return
        turn = asyncio.get_running_loop().create_future()
        self._queue.append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # the turn had just been given
                self._leave()
            raise

    def _leave(self) -> None:
        self._running -= 1
        while self._queue and self._running + 1 <= self._width:
            if not (turn := self._queue.popleft()).cancelled():
                self._running += 1
                turn.set_result(None)

    def _require_hope(self, failures: list[tuple[float, Transient]]) -> None:
        (first, _), (now, last) = failures[0], failures[-1]
        if isinstance(last, RateLimited):
            if now - first < RATE_LIMIT_SECONDS:
                return
            if self._succeeded_at < first:
                raise Stop(f"A rate limit has not lifted in {now - first:.0f} seconds. {last}")
        else:
            errors = [failure for _, failure in failures if not isinstance(failure, RateLimited)]
            stalls = sum(isinstance(failure, Stalled) for failure in errors)
            if len(errors) < ATTEMPTS and stalls < STALLS:
                return
        self._outages += 1
        if self._outages >= OUTAGES_IN_A_ROW:
            raise Stop(f"The provider is down: {self._outages} calls in a row failed. {last}")
        raise Outage(f"{last} (after {len(failures)} attempts)")

    def _warn(self, failure: Transient, wait: float) -> None:
        self._retries += 1
        if (now := _now()) - self._warned_at >= SECONDS_BETWEEN_WARNINGS:
            self._warned_at = now
            log.warning(
                "Retrying in %.1f s (retry %d of this run): %s", wait, self._retries, failure
            )


def _wait(failure: Transient, count: int) -> float:
    growth = 2.0 ** min(count - 1, 10) * random.uniform(0.75, 1)
    if failure.wait is None:
        return min(0.5 * growth, 15)
    return max(failure.wait, min(0.01 * growth, 4))  # even "at once" must not become a busy loop


def _now() -> float:
    return asyncio.get_running_loop().time()
