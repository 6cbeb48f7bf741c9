"""The caller's side of a cluster. It keeps the store and the verdict, and runs nothing itself."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.changes.arm import Arm
from harness.errors import Outage, Stop, UserError, missing_extra
from harness.models.budget import Account
from harness.models.gateway import Gateway
from harness.store.database import Store
from harness.store.trial import Trial
from harness.suites.task import Task
from harness.trials.bench import Bench, Site, open_idle_bench
from harness.trials.cluster.kit import Kit, pack
from harness.trials.executor import Job, Keep

try:
    from distributed import Client

    from harness.trials.cluster.crew import Crew, Worker, WorkerLost
    from harness.trials.cluster.shift import News
except ModuleNotFoundError:
    raise missing_extra("dask", "`--cluster`") from None

CONNECT_SECONDS = 10
# A job that outlives this many workers may be what ends them.
MOST_WORKERS_LOST = 3


@asynccontextmanager
async def open_cluster_bench(
    address: str,
    site: Site,
    store: Store,
    arms: Sequence[Arm],
    tasks: Sequence[Task],
    *,
    dry_run: bool = False,
) -> AsyncIterator[Bench]:
    """Like `open_bench`. The workers need the keys, the hosts and the sandbox; the caller none."""
    async with AsyncExitStack() as stack:
        client = await _connect(address)
        stack.push_async_callback(client.close)
        bench = await stack.enter_async_context(open_idle_bench(site, store, arms))
        site = replace(site, checked_out=await _check_out(bench, tasks))
        judgements = store.db.execute(
            "SELECT key, made, reply FROM judgements WHERE made >= ?", (site.reuse_since,)
        )
        kit = pack(Kit(site, arms, tasks, list(map(tuple, judgements)), dry_run))
        executor = ClusterExecutor(client, kit, bench.gateway, store)
        stack.push_async_callback(executor.finish)
        makeup = await executor.crew.assemble()
        bench.runner.scorer.judged_by = makeup.judged_by
        players = {
            name: replace(player, identity=makeup.identities[name])
            for name, player in bench.players.items()
        }
        yield replace(bench, players=players, executor=executor)


async def _connect(address: str) -> Client:
    try:
        client: Client = await Client(
            address,
            asynchronous=True,
            set_as_default=False,
            direct_to_workers=False,
            timeout=CONNECT_SECONDS,
        )
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = f"{error} ({error.__cause__})" if error.__cause__ else error
        raise UserError(
            f"No Dask scheduler answers at {address}: {cause}. Give its address as "
            "tls://HOST:8786 with your certificates in Dask's settings, or as tcp://HOST:8786."
        ) from None
    return client


async def _check_out(
    bench: Bench, tasks: Sequence[Task]
) -> dict[tuple[Path | None, str | None], Path]:
    """Each workspace before its set-up step, which each worker runs for itself."""
    starts = {(task.workspace.folder, task.workspace.ref) for task in tasks if task.workspace}
    return {start: await bench.runner.templates.build(*start, None) for start in starts}


class ClusterExecutor:
    def __init__(self, client: Client, kit: bytes, gateway: Gateway, store: Store) -> None:
        self._gateway = gateway
        self._store = store
        self.crew = Crew(client, kit, self._take)

    @property
    def concurrency(self) -> int:
        assert self.crew.makeup
        return self.crew.makeup.concurrency * max(1, len(self.crew.ready))

    @property
    def warnings(self) -> list[str]:
        return self.crew.warnings

    async def start(
        self, job: Job, keep: Keep, group: asyncio.TaskGroup
    ) -> list[asyncio.Task[Stop | None]]:
        worker = await self.crew.reserve(len(job.stored))
        return [group.create_task(self._play(worker, job, keep))]

    async def compare(self, task: Task, baseline: Trial, candidate: Trial) -> float:
        worker = await self.crew.reserve(1)
        return float(await self._ask(worker, 1, "compare", task.id, baseline, candidate))

    async def finish(self) -> None:
        await self.crew.dismiss()

    async def _play(self, worker: Worker, job: Job, keep: Keep) -> Stop | None:
        task = job.task
        stop: Stop | None = None
        try:
            kept, stop = await self._ask(
                worker, len(job.stored), "play", task.id, job.repeat, job.stored
            )
        except Stop as error:
            return error
        except Outage as error:
            lost = Trial(arm="", task=task.id, repeat=job.repeat, status="lost", error=str(error))
            kept = [(arm, lost.model_copy(update={"arm": arm}), b"") for arm in job.stored]
        for arm, trial, replies in kept:
            keep(arm, trial, replies)
        return stop

    async def _ask(self, worker: Worker, trials: int, method: str, *args: object) -> Any:
        """Only the one answer that is awaited here is ever kept, so a rerun counts once."""
        for lost in range(MOST_WORKERS_LOST):
            if lost:
                worker = await self.crew.reserve(trials)
            with suppress(WorkerLost):
                return await self.crew.ask(worker, trials, method, *args)
        raise Outage(f"{MOST_WORKERS_LOST} workers were lost while they ran it.")

    def _take(self, news: News) -> None:
        total = sum(self.crew.accounts.values(), Account())
        vars(self._gateway.spent).update(vars(total.spent))
        self._store.db.executemany(
            "INSERT OR REPLACE INTO judgements VALUES (?, ?, ?)", news.judgements
        )
