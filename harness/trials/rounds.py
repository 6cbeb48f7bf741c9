"""A round: every arm's trial of one task and repeat, from the store or newly run."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from harness.errors import Outage, Stop
from harness.store.trial import BASELINE, Trial
from harness.store.trials import StoredTrial, TrialStore
from harness.suites.task import Task
from harness.trials.bench import Bench
from harness.trials.executor import Job
from harness.trials.runner import Player

SHOWN_OF_AN_ERROR = 600


@dataclass(frozen=True, slots=True)
class Outcome:
    """The little of a trial that stays in memory. The rest is in the store."""

    id: int
    ran: float
    status: str
    score: float | None
    tokens: int | None
    cost: float | None
    seconds: float | None
    output_length: int
    delivered: frozenset[str] | None
    error: str | None

    @classmethod
    def of(cls, trial: Trial, trial_id: int = 0, ran: float = 0) -> Outcome:
        return cls(
            id=trial_id,
            ran=ran,
            status=trial.status,
            score=trial.score,
            tokens=trial.tokens.total if trial.tokens else None,
            cost=trial.cost,
            seconds=trial.seconds,
            output_length=len(trial.output),
            delivered=None if trial.delivered is None else frozenset(trial.delivered),
            error=trial.error and trial.error[-SHOWN_OF_AN_ERROR:],
        )


@dataclass(frozen=True, slots=True)
class Pair:
    task: str
    tags: Sequence[str]
    baseline: Outcome
    candidate: Outcome

    @property
    def lost(self) -> bool:
        return self.baseline.score is None or self.candidate.score is None


@dataclass(frozen=True, slots=True)
class Seat:
    """One arm's place in a round."""

    player: Player
    key: str
    stored: StoredTrial | None


@dataclass(frozen=True, slots=True)
class Round:
    position: int
    """In the planned order."""
    task: Task
    repeat: int
    seats: list[Seat]

    @property
    def new_trials(self) -> int:
        return sum(seat.stored is None for seat in self.seats)


@dataclass(frozen=True, slots=True)
class Played:
    """A trial that this run finished or reused."""

    position: int
    arm: str
    reused: bool
    outcome: Outcome


class Rounds:
    def __init__(self, bench: Bench, store: TrialStore, reuse_since: float) -> None:
        self.bench = bench
        self.store = store
        self.played: list[Played] = []
        self._reuse_since = reuse_since

    def look_up(self, position: int, task: Task, repeat: int, arms: Sequence[str]) -> Round:
        seats = []
        for name in (BASELINE, *arms):
            player = self.bench.players[name]
            key = self.bench.trial_key(player, task, repeat)
            stored = self.store.find(key, self._reuse_since)
            usable = stored and self.bench.runner.can_rescore(player, task, stored.trial)
            seats.append(Seat(player, key, stored if usable else None))
        return Round(position, task, repeat, seats)

    async def start(self, round_: Round, group: asyncio.TaskGroup) -> asyncio.Task[Pairs]:
        """Returns once the executor has room for the round."""
        seats = {seat.player.name: seat for seat in round_.seats}
        kept: dict[str, Kept] = {}

        def keep(arm: str, trial: Trial, replies: bytes) -> None:
            kept[arm] = self._keep(round_.position, seats[arm], trial, replies)

        job = Job(round_.task, round_.repeat, {arm: seat.stored for arm, seat in seats.items()})
        running = await self.bench.executor.start(job, keep, group)
        return group.create_task(self._pair(round_.task, running, kept))

    def _keep(self, position: int, seat: Seat, trial: Trial, replies: bytes) -> Kept:
        stored = seat.stored
        if stored is None or trial != stored.trial:
            stored = self.store.add(seat.key, stored.ran if stored else time.time(), trial, replies)
        outcome = Outcome.of(trial, stored.id, stored.ran)
        if trial.unjudged != "stop":
            self.played.append(Played(position, seat.player.name, bool(seat.stored), outcome))
        return trial, outcome

    async def _pair(
        self, task: Task, running: list[asyncio.Task[Stop | None]], kept: dict[str, Kept]
    ) -> Pairs:
        for each in running:
            if stop := await each:
                return stop
        for trial, _ in kept.values():
            if trial.unjudged == "stop":
                return Stop(trial.error)
        baseline = kept.pop(BASELINE)
        try:
            return {name: await self._compare(task, baseline, each) for name, each in kept.items()}
        except Stop as stop:
            return stop

    async def _compare(self, task: Task, baseline: Kept, candidate: Kept) -> Pair:
        (before, old), (after, new) = baseline, candidate
        pair = Pair(task.id, task.tags, old, new)
        if pair.lost or not task.suite.pairwise:
            return pair
        try:
            share = await self.bench.executor.compare(task, before, after)
        except Outage as error:
            old, new = (replace(each, score=None, error=str(error)) for each in (old, new))
        else:
            old, new = replace(old, score=1 - share), replace(new, score=share)
        return Pair(task.id, task.tags, old, new)


Kept = tuple[Trial, Outcome]
Pairs = dict[str, Pair] | Stop
"""A round's pair for each candidate, or why the run must end."""
