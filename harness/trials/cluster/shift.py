"""A shift: one worker's part in one run. It is an ordinary bench, on a thread of its own."""

import asyncio
import pickle
import sqlite3
import threading
import time
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from typing import Any

from distributed import secede

from harness.errors import Outage, Stop, UserError
from harness.masking import Masker
from harness.models.budget import Account
from harness.scoring.scorer import JudgedBy
from harness.scratch import scratch_folder
from harness.store.database import Store
from harness.store.trial import Trial
from harness.store.trials import StoredTrial
from harness.trials.bench import Bench, open_bench
from harness.trials.cluster.kit import Judgement, Kit, unpack
from harness.trials.executor import Job

# A shift whose caller has been silent for this long ends, so a killed probe spends no more.
LEASE_SECONDS = 30

_shifts: dict[str, Shift] = {}

Failure = UserError | Stop | Outage
Kept = tuple[str, Trial, bytes]


@dataclass(frozen=True)
class Makeup:
    """What must be the same on every worker, since stored trials are keyed by it."""

    identities: dict[str, str]
    judged_by: JudgedBy
    concurrency: int


@dataclass(frozen=True)
class News:
    makeup: Makeup | None = None
    """None until the worker is ready."""
    failure: Failure | None = None
    account: Account = field(default_factory=Account)
    warnings: list[str] = field(default_factory=list)
    judgements: list[Judgement] = field(default_factory=list)
    """Those made since the last news."""
    answer: Any = None


class Shift:
    def __init__(self, name: str, packed: bytes) -> None:
        self.ended: Future[None] = Future()
        self.heard = time.monotonic()
        self.ending = False
        self.news = News()
        self._name = name
        self._loop: asyncio.AbstractEventLoop | None = None
        self._masker = Masker()
        threading.Thread(target=asyncio.run, args=(self._last(packed),), daemon=True).start()

    def ask(self, method: str, elsewhere: Account, *args: Any) -> Future[News]:
        """From any thread. The future may never finish, once the shift has `ended`."""
        assert self._loop
        call = self._answer(getattr(self, method), elsewhere, *args)
        return asyncio.run_coroutine_threadsafe(call, self._loop)

    async def _last(self, packed: bytes) -> None:
        self._jobs: set[asyncio.Task[Any]] = set()
        working = asyncio.create_task(self._work(packed))
        del packed
        try:
            while not self.ending and time.monotonic() - self.heard < LEASE_SECONDS:
                await asyncio.sleep(0.05)
            self.ending = True
            working.cancel()
            await asyncio.wait([working])
        finally:
            del _shifts[self._name]
            self.ended.set_result(None)

    async def _work(self, packed: bytes) -> None:
        try:
            with scratch_folder("harness-shift-") as folder, Store(folder / "store") as store:
                kit = unpack(packed, folder / "mirror")
                del packed
                async with open_bench(
                    kit.site, store, kit.arms, kit.tasks, dry_run=kit.dry_run
                ) as bench:
                    await self._serve(bench, store, kit)
        except Exception as error:
            self.news = replace(self.news, failure=self._failure(error))

    async def _serve(self, bench: Bench, store: Store, kit: Kit) -> None:
        self._bench, self._store = bench, store
        self._tasks = {task.id: task for task in kit.tasks}
        self._masker = Masker(bench.gateway.secrets)
        with store.transaction():
            store.db.executemany("INSERT INTO judgements VALUES (?, ?, ?)", kit.judgements)
        self._judgements_told = len(kit.judgements)
        identities = {name: player.identity for name, player in bench.players.items()}
        self._loop = asyncio.get_running_loop()
        self.news = News(Makeup(identities, bench.runner.scorer.judged_by, bench.concurrency))
        try:
            await asyncio.Future()
        finally:
            for job in self._jobs:
                job.cancel()
            await asyncio.gather(*self._jobs, return_exceptions=True)
            self.news = self._news()

    async def _answer(
        self, method: Callable[..., Coroutine[Any, Any, object]], elsewhere: Account, *args: Any
    ) -> News:
        self._bench.gateway.budget.elsewhere = elsewhere
        job = asyncio.create_task(method(*args))
        self._jobs.add(job)
        job.add_done_callback(self._jobs.discard)
        try:
            answer = await job
        except Exception as error:
            answer = self._failure(error)
        return replace(self._news(), answer=answer)

    async def nothing(self) -> None:
        """For the news alone."""

    async def play(
        self, task: str, repeat: int, stored: Mapping[str, StoredTrial | None]
    ) -> tuple[list[Kept], Failure | None]:
        kept: list[Kept] = []

        def keep(arm: str, trial: Trial, replies: bytes) -> None:
            # Only this machine knows its keys, so they are masked before anything leaves it.
            masker = self._masker
            kept.append((arm, masker.model(trial), masker.text(replies.decode()).encode()))

        async with asyncio.TaskGroup() as group:
            job = Job(self._tasks[task], repeat, stored)
            trials = await self._bench.executor.start(job, keep, group)
        stop = next(filter(None, (trial.result() for trial in trials)), None)
        return kept, stop and self._failure(stop)

    async def compare(self, task: str, baseline: Trial, candidate: Trial) -> float:
        return await self._bench.executor.compare(self._tasks[task], baseline, candidate)

    def _news(self) -> News:
        rows = self._store.db.execute(
            "SELECT rowid, key, made, reply FROM judgements WHERE rowid > ? ORDER BY rowid",
            (self._judgements_told,),
        ).fetchall()
        if rows:
            self._judgements_told = rows[-1][0]
        return replace(
            self.news,
            account=self._bench.gateway.budget.account(),
            warnings=self._masker.data(self._bench.executor.warnings),
            judgements=[row[1:] for row in rows],
        )

    def _failure(self, error: Exception) -> Failure:
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        for kind in (UserError, Stop, Outage):
            if isinstance(error, kind):
                return kind(self._masker.text(str(error)))
        cause = str(error) if isinstance(error, OSError | sqlite3.Error) else repr(error)
        return Stop(self._masker.text(f"A worker failed: {cause}. Mend it, and run again."))


# The caller calls these. Each gives None when this worker has no such shift, or no longer.


def begin(name: str, callers_version: str, packed: bytes) -> News:
    if (own := version("harness-probe")) != callers_version:
        cause = f"It has harness {own}, and this machine {callers_version}. Install the same."
        return News(failure=UserError(cause))
    _shifts[name] = Shift(name, packed)
    return News()


async def renew(name: str, elsewhere: Account) -> News | None:
    """Prolongs the lease, and trades accounts."""
    if not (shift := _shifts.get(name)) or shift.ending:
        return None
    shift.heard = time.monotonic()
    if shift.news.failure or not shift.news.makeup:
        return shift.news
    return await asyncio.wrap_future(shift.ask("nothing", elsewhere))


async def end(name: str) -> News | None:
    if not (shift := _shifts.get(name)):
        return None
    shift.ending = True
    await asyncio.shield(asyncio.wrap_future(shift.ended))
    return shift.news


def work(name: str, request: bytes) -> News | None:
    """A Dask task. It gives up its thread's slot, since `concurrency` limits the trials."""
    if not (shift := _shifts.get(name)) or shift.ending:
        return None
    secede()
    news = shift.ask(*pickle.loads(request))
    both: list[Future[Any]] = [news, shift.ended]
    wait(both, return_when=FIRST_COMPLETED)
    return news.result() if news.done() and not news.cancelled() else None
