"""Where a round's trials run. By default that is here, on this process's event loop."""

import asyncio
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from harness.config.harness import HOSTS
from harness.config.probe import ProbeSettings
from harness.errors import Stop
from harness.models.replay import Tape
from harness.store.trial import Trial
from harness.store.trials import StoredTrial
from harness.suites.task import Task
from harness.trials.runner import Player, TrialRunner

DEFAULT_CONCURRENCY = 16
HOST_CONCURRENCY = 4

Keep = Callable[[str, Trial, bytes], None]
"""Takes an arm's name, its scored trial and the model's replies in it."""


@dataclass(frozen=True, slots=True)
class Job:
    """One task and repeat. Its arms run in one place, as they replay each other's calls."""

    task: Task
    repeat: int
    stored: Mapping[str, StoredTrial | None]
    """By arm: a trial that needs only scoring again, or None to run one."""


class Executor(Protocol):
    @property
    def concurrency(self) -> int:
        """The most trials at once."""

    @property
    def warnings(self) -> list[str]:
        """For the report."""

    async def start(
        self, job: Job, keep: Keep, group: asyncio.TaskGroup
    ) -> list[asyncio.Task[Stop | None]]:
        """Returns once the job has room. Its tasks keep each arm's trial once, or give a Stop."""

    async def compare(self, task: Task, baseline: Trial, candidate: Trial) -> float:
        """The candidate's share of a pairwise judgement. Raises Outage or Stop."""

    async def finish(self) -> None:
        """No job follows. After this the gateway's account is final."""


class LocalExecutor:
    def __init__(
        self, settings: ProbeSettings, runner: TrialRunner, players: Mapping[str, Player]
    ) -> None:
        kinds = {player.agent.arm.settings.agent.kind for player in players.values()}
        default = HOST_CONCURRENCY if kinds & set(HOSTS) else DEFAULT_CONCURRENCY
        self.concurrency = settings.concurrency or default
        self._replay = settings.replay
        self._runner = runner
        self._players = players
        self._slots = asyncio.Semaphore(self.concurrency)

    @property
    def warnings(self) -> list[str]:
        from_agents = [text for player in self._players.values() for text in player.agent.warnings]
        return list(dict.fromkeys(filter(None, [self._runner.sandbox.warning, *from_agents])))

    async def start(
        self, job: Job, keep: Keep, group: asyncio.TaskGroup
    ) -> list[asyncio.Task[Stop | None]]:
        tape = self._tape(job)
        trials = []
        # The arm that leads pays for a call that the others replay, so none may always lead.
        for arm in random.sample(list(job.stored), len(job.stored)):
            await self._slots.acquire()
            trials.append(group.create_task(self._play(job, arm, tape, keep)))
            trials[-1].add_done_callback(lambda _: self._slots.release())
        return trials

    async def compare(self, task: Task, baseline: Trial, candidate: Trial) -> float:
        async with self._slots:
            return await self._runner.scorer.compare(task, baseline, candidate)

    async def finish(self) -> None:
        """The gateway is this process's own."""

    def _tape(self, job: Job) -> Tape | None:
        if not self._replay or all(job.stored.values()):
            return None
        tape = Tape()
        for arm, stored in job.stored.items():
            if stored:
                tape.load(arm, stored.recording)
        return tape

    async def _play(self, job: Job, arm: str, tape: Tape | None, keep: Keep) -> Stop | None:
        player, stored = self._players[arm], job.stored[arm]
        try:
            if stored is None:
                keep(arm, *await self._runner.run(player, job.task, job.repeat, tape))
            else:
                trial = stored.trial.model_copy(update={"tags": list(job.task.tags)})
                await self._runner.rescore(player, job.task, trial)
                keep(arm, trial, stored.recording)
        except Stop as stop:
            return stop
        return None
