"""Run rounds in the planned order, a little ahead of the referees, until all have decided."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from harness.errors import Stop
from harness.probing.contest import Contest
from harness.stats.plan import Plan
from harness.store.trial import BASELINE
from harness.suites.task import Task
from harness.trials.rounds import Pair, Pairs, Round, Rounds

# The baseline has failed this often, and has never run, when the probe gives up on it.
MOST_FALSE_STARTS = 12
# A trial that is no longer needed may be paid for already. If it ends this soon, it is kept.
GRACE_SECONDS = 1


@dataclass(frozen=True, slots=True)
class Running:
    position: int
    new_trials: int
    pairs: asyncio.Task[Pairs]


class Schedule:
    def __init__(
        self,
        rounds: Rounds,
        plan: Plan,
        tasks: Sequence[Task],
        contests: Sequence[Contest],
        on_progress: Callable[[], None],
    ) -> None:
        self.rounds = rounds
        self.plan = plan
        self.tasks = tasks
        self.contests = contests
        self.stopped: str | None = None
        """Why the run ended before its verdicts."""
        self._on_progress = on_progress
        self._running: deque[Running] = deque()
        self._started_trials = 0
        self._false_starts: list[dict[str, Pair]] | None = []
        self._guarded = {at for at in range(len(plan)) if tasks[plan[at][0]].must_not_break}
        self._finished_guards: dict[int, dict[str, Pair]] = {}

    async def run(self) -> None:
        minutes = self.rounds.bench.settings.budget.minutes
        try:
            async with asyncio.timeout(minutes and minutes * 60), asyncio.TaskGroup() as group:
                await self._play(group)
                raise _Done
        except* _Done:
            pass
        except* TimeoutError:
            self.stopped = f"The budget of {minutes:g} minutes ran out. Run again to go on."
        except* Exception as errors:
            raise errors.exceptions[0] from None
        for contest in self.contests:
            contest.referee.interrupt(self.stopped or "")
            contest.guarded = [
                pairs[contest.name]
                for pairs in self._finished_guards.values()
                if contest.name in pairs
            ]
            contest.guards_planned = len(self._guarded)
        self._forget_arms_that_never_ran()

    async def _play(self, group: asyncio.TaskGroup) -> None:
        try:
            await self._until_decided(group)
            await self._check_guarded_tasks(group)
        except Stop as stop:
            self.stopped = str(stop)
        if unneeded := [each.pairs for each in self._running]:
            await asyncio.wait(unneeded, timeout=GRACE_SECONDS)

    async def _until_decided(self, group: asyncio.TaskGroup) -> None:
        for position in range(len(self.plan)):
            while self._running and (self._running[0].pairs.done() or self._too_far(position)):
                await self._take_next()
                if not self._undecided():
                    return
            round_ = self._look_up(position, self._undecided())
            if self._over_budget(round_):
                await self._take_the_rest()
                if not self._undecided():
                    return
                round_ = self._look_up(position, self._undecided())
            await self._start(round_, group)
        await self._take_the_rest()

    async def _take_the_rest(self) -> None:
        while self._running and self._undecided():
            await self._take_next()

    def _undecided(self) -> list[Contest]:
        return [contest for contest in self.contests if contest.decision is None]

    def _too_far(self, position: int) -> bool:
        """Past the next look, trials only fill slots that waiting for it would leave idle."""
        needed = max(contest.referee.next_look for contest in self._undecided())
        if position < needed:
            return False
        past_the_look = takewhile(lambda each: each.position >= needed, reversed(self._running))
        ahead = sum(each.new_trials or 1 for each in past_the_look)
        waiting = any(each.new_trials for each in self._running if each.position < needed)
        return not waiting or ahead >= self.rounds.bench.concurrency

    def _look_up(self, position: int, contests: Sequence[Contest]) -> Round:
        task, repeat = self.plan[position]
        return self.rounds.look_up(position, self.tasks[task], repeat, [c.name for c in contests])

    def _over_budget(self, round_: Round) -> bool:
        most = self.rounds.bench.settings.budget.trials
        return most is not None and self._started_trials + round_.new_trials > most

    async def _start(self, round_: Round, group: asyncio.TaskGroup) -> None:
        if self._over_budget(round_):
            raise Stop(
                f"The budget of {self.rounds.bench.settings.budget.trials} trials ran out. "
                "Run again to go on, or raise `budget.trials` in probe.yaml."
            )
        self._started_trials += round_.new_trials
        pairs = await self.rounds.start(round_, group)
        pairs.add_done_callback(lambda _: self._on_progress())
        self._running.append(Running(round_.position, round_.new_trials, pairs))

    async def _take_next(self) -> None:
        """Hand the next round to the referees. Quick trials are no fair sample, so in order."""
        running = self._running.popleft()
        pairs = await running.pairs
        if isinstance(pairs, Stop):
            raise pairs
        if running.position in self._guarded:
            self._finished_guards[running.position] = pairs
        for held in self._once_the_baseline_runs(pairs):
            for contest in self._undecided():
                contest.add(held[contest.name])

    def _once_the_baseline_runs(self, pairs: dict[str, Pair]) -> list[dict[str, Pair]]:
        """Rounds are held back until then, or a broken set-up would pass for a result."""
        if self._false_starts is None:
            return [pairs]
        held = [*self._false_starts, pairs]
        baseline = next(iter(pairs.values())).baseline
        if baseline.status != "failed":
            self._false_starts = None
            return held
        if len(held) >= min(MOST_FALSE_STARTS, len(self.plan)):
            raise Stop(
                f"The baseline never ran: its first {len(held)} trials all failed. "
                "Mend it and commit that, since the baseline runs as committed. "
                f"The last said: {baseline.error}"
            )
        self._false_starts = held
        return []

    async def _check_guarded_tasks(self, group: asyncio.TaskGroup) -> None:
        """An early pass may not have met every task that must not break."""
        passing = [c for c in self.contests if c.decision and c.decision.passed]
        if not (passing and self._guarded):
            return
        begun = self._finished_guards.keys() | {each.position for each in self._running}
        for position in sorted(self._guarded - begun):
            await self._start(self._look_up(position, passing), group)
        while self._running:
            await self._take_next()

    def _forget_arms_that_never_ran(self) -> None:
        """The cause may lie outside the arm, as a missing package does, and be mended by then."""
        for arm in (BASELINE, *(contest.name for contest in self.contests)):
            outcomes = [each.outcome for each in self.rounds.played if each.arm == arm]
            if all(outcome.status == "failed" for outcome in outcomes):
                self.rounds.store.never_reuse(outcome.id for outcome in outcomes)


class _Done(Exception):
    """Leaves the task group, which cancels the trials that are still running."""
