"""The workers of one run as the caller sees them: who is ready, who is busy and who is lost."""

import asyncio
import logging
import pickle
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

from distributed import Client

from harness.errors import Stop, UserError
from harness.models.budget import Account
from harness.trials.cluster import shift
from harness.trials.cluster.shift import Makeup, News

log = logging.getLogger(__name__)

POLL_SECONDS = 1
POLL_SECONDS_AT_START = 0.1
# A worker or a scheduler that is silent for this long is lost.
SILENCE_SECONDS = 20
SECONDS_WITHOUT_WORKERS = 60
SECONDS_TO_END = 10


class WorkerLost(Exception):
    pass


@dataclass(eq=False)
class Worker:
    address: str
    shift: str = field(default_factory=lambda: secrets.token_hex(8))
    ready: bool = False
    refused: bool = False
    busy: int = 0
    """Trials that it was given and has not finished."""
    tending: asyncio.Task[None] = field(init=False)
    """Ends when the worker is lost."""


class Crew:
    def __init__(self, client: Client, kit: bytes, on_news: Callable[[News], None]) -> None:
        self.makeup: Makeup | None = None
        self.accounts: dict[str, Account] = {}
        """By shift. What a lost worker spent stays spent."""
        self.warnings: list[str] = []
        self._client = client
        self._kit = kit
        self._on_news = on_news
        self._workers: dict[str, Worker] = {}
        self._changed = asyncio.Event()
        self._failure: BaseException | None = None
        self._started = False
        self._watching = asyncio.create_task(self._watch())
        self._watching.add_done_callback(self._note_end)

    @property
    def ready(self) -> list[Worker]:
        return [worker for worker in self._workers.values() if worker.ready]

    async def assemble(self) -> Makeup:
        """Waits for all the workers that are there now. One that cannot work raises UserError."""
        while not (self.makeup and all(worker.ready for worker in self._workers.values())):
            await self._change()
        self._started = True
        return self.makeup

    async def reserve(self, trials: int) -> Worker:
        """The least busy worker, once one has a free slot. `ask` frees the slots."""
        assert self.makeup
        while True:
            worker = min(self.ready, key=lambda worker: worker.busy, default=None)
            if worker and worker.busy < self.makeup.concurrency and not self._failure:
                worker.busy += trials
                return worker
            await self._change()

    async def ask(self, worker: Worker, trials: int, method: str, *args: object) -> Any:
        """What a method of the worker's shift gives. Raises its failure, or WorkerLost."""
        try:
            news = await self._submit(worker, pickle.dumps((method, self._others(worker), *args)))
        finally:
            worker.busy -= trials
            self._changed.set()
        if news is None:
            self._lose(worker)
            raise WorkerLost
        self._hear(worker, news)
        if isinstance(news.answer, Exception):
            raise news.answer
        return news.answer

    async def dismiss(self) -> None:
        """Ends every shift, and takes its last account."""
        workers, self._workers = list(self._workers.values()), {}
        tasks = [self._watching, *(worker.tending for worker in workers)]
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        await asyncio.gather(*map(self._end, workers))

    async def _submit(self, worker: Worker, request: bytes) -> News | None:
        if self._client.status != "running":
            return None
        future = self._client.submit(
            shift.work, worker.shift, request, workers=[worker.address], pure=False
        )
        result: asyncio.Future[News | None] = asyncio.ensure_future(future)
        both: list[asyncio.Future[Any]] = [result, worker.tending]
        try:
            await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
            # A shift answers with its failures, so an error here is one of the connection's.
            arrived = result.done() and not result.cancelled() and not result.exception()
            return result.result() if arrived else None
        finally:
            result.cancel()
            future.release()

    async def _change(self) -> None:
        if not self._failure:
            self._changed.clear()
            await self._changed.wait()
        if self._failure:
            raise self._failure

    async def _watch(self) -> None:
        """Follows the scheduler's list of workers, which may grow and shrink at any time."""
        staffed = time.monotonic()
        while True:
            try:
                async with asyncio.timeout(SILENCE_SECONDS):
                    addresses = await self._ask_scheduler().ncores()
            except OSError:
                raise Stop("The cluster's scheduler was lost. Run again to go on.") from None
            for gone in self._workers.keys() - addresses.keys():
                self._lose(self._workers[gone])
            for address in addresses.keys() - self._workers.keys():
                worker = self._workers[address] = Worker(address)
                worker.tending = asyncio.create_task(self._tend(worker))
                worker.tending.add_done_callback(self._note_end)
            if not all(worker.refused for worker in self._workers.values()):
                staffed = time.monotonic()
            elif time.monotonic() - staffed > SECONDS_WITHOUT_WORKERS:
                raise Stop(
                    f"The cluster has had no worker for {SECONDS_WITHOUT_WORKERS} s. "
                    "Start one, and run again to go on."
                )
            await asyncio.sleep(POLL_SECONDS)

    async def _tend(self, worker: Worker) -> None:
        """Sends the kit, and then keeps the lease and the accounts up to date."""
        with suppress(OSError):
            news = await self._call(worker, shift.begin, version("harness-probe"), self._kit)
            while news:
                self._hear(worker, news)
                if failure := news.failure or self._admit(worker, news.makeup):
                    self._refuse(worker, failure)
                    return
                await asyncio.sleep(POLL_SECONDS if worker.ready else POLL_SECONDS_AT_START)
                async with asyncio.timeout(SILENCE_SECONDS):
                    news = await self._call(worker, shift.renew, self._others(worker))
        self._lose(worker)

    async def _call(self, worker: Worker, function: Callable[..., Any], *args: Any) -> News | None:
        self._ask_scheduler()
        try:
            replies = await self._client.run(
                function, worker.shift, *args, workers=[worker.address]
            )
        except ImportError as error:
            return News(
                failure=UserError(f"{error}. Install harness there, with its `dask` extra.")
            )
        news: News | None = replies[worker.address]
        return news

    def _ask_scheduler(self) -> Any:
        if self._client.status != "running":
            raise ConnectionError
        return self._client.scheduler

    def _admit(self, worker: Worker, makeup: Makeup | None) -> UserError | None:
        if makeup is None or worker.ready:
            return None
        self.makeup = self.makeup or makeup
        if makeup != self.makeup:
            return UserError(
                "It differs from the other workers in an endpoint, the sandbox, a variable under "
                "`env`, or the version of the agent's program. Start them all from one image."
            )
        worker.ready = True
        self._changed.set()
        return None

    def _refuse(self, worker: Worker, failure: Exception) -> None:
        """Before the start that is bad input. A worker that joins later is only left out."""
        worker.ready, worker.refused = False, True
        if not self._started:
            raise type(failure)(f"The worker {worker.address}: {failure}")
        self._warn(f"The worker {worker.address} was left out. {failure}")

    def _lose(self, worker: Worker) -> None:
        if self._workers.get(worker.address) is worker:
            del self._workers[worker.address]
            worker.tending.cancel()
            self._changed.set()
            if worker.ready and not self._failure:
                self._warn(
                    f"The worker {worker.address} was lost. Its open trials go to other workers."
                )

    async def _end(self, worker: Worker) -> None:
        with suppress(OSError):  # then its lease ends it
            async with asyncio.timeout(SECONDS_TO_END):
                if news := await self._call(worker, shift.end):
                    self._hear(worker, news)

    def _note_end(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            self._failure = self._failure or error
            self._changed.set()
            for worker in self._workers.values():
                worker.tending.cancel()

    def _others(self, worker: Worker) -> Account:
        return sum((a for name, a in self.accounts.items() if name != worker.shift), Account())

    def _hear(self, worker: Worker, news: News) -> None:
        # News may overtake older news on its way here.
        known = self.accounts.get(worker.shift, news.account)
        self.accounts[worker.shift] = max(news.account, known, key=Account.progress)
        self.warnings += [text for text in news.warnings if text not in self.warnings]
        self._on_news(news)

    def _warn(self, text: str) -> None:
        log.warning(text)
        self.warnings.append(text)
