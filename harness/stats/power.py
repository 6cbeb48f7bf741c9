"""What to expect of a plan before it runs, from whatever scores the baseline has stored."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from harness.config.probe import GateSettings
from harness.stats import sizing
from harness.stats.plan import Plan
from harness.stats.referee import Measure, Referee

ASSUMED_DISAGREEMENT = 0.2
"""Until some task has run twice: the share of pairs that differ by chance."""
ASSUMED_SAVING = 0.2
"""What a better candidate is taken to save, when the objective is not the score."""
REHEARSED_PAIRS = 30_000


@dataclass(frozen=True)
class TaskKinds:
    flaky: list[str] = field(default_factory=list)
    """Its scores differ from trial to trial."""
    always_pass: list[str] = field(default_factory=list)
    always_fail: list[str] = field(default_factory=list)
    steady: list[str] = field(default_factory=list)
    """Always the same partial score."""
    unknown: list[str] = field(default_factory=list)
    """Fewer than two scores."""


@dataclass(frozen=True)
class Trials:
    """For the baseline and all candidates together, with nothing reused."""

    planned: int
    if_useless: int
    if_better: int
    """By the detectable gain. A larger gain takes fewer."""
    if_worse: int


@dataclass(frozen=True)
class Forecast:
    hopeless: str | None
    trials: Trials
    detectable: float | None
    """The smallest gain in score that the plan finds four times in five."""
    with_twice_the_tasks: float | None
    with_twice_the_repeats: float | None
    tasks_to_hold: int | None
    """Where the gate rests on the margin: the tasks that pass a harmless change as often."""
    noise_measured: bool
    """False when no task has two scores, so that the noise is assumed."""
    advice: str


@dataclass(frozen=True)
class _Noise:
    variance: float
    """Of the difference between two trials of one task."""
    step: float
    """The size of a typical difference: 1 for pass or fail."""


def task_kinds(scores: Mapping[str, Sequence[float]]) -> TaskKinds:
    """Sort tasks by one arm's scores on them."""
    kinds = TaskKinds()
    for task, seen in scores.items():
        if len(seen) < 2:
            kinds.unknown.append(task)
        elif max(seen) > min(seen):
            kinds.flaky.append(task)
        else:
            {1.0: kinds.always_pass, 0.0: kinds.always_fail}.get(seen[0], kinds.steady).append(task)
    return kinds


def forecast(
    plan: Plan,
    gate: GateSettings,
    scores: Mapping[str, Sequence[float]] | None = None,
    *,
    candidates: int = 1,
    full: bool = False,
) -> Forecast:
    """`scores` holds the baseline's stored scores by task. Any or all tasks may be missing."""
    stored = [seen for seen in (scores or {}).values() if len(seen)]
    measured = _measure_noise(stored)
    noise = measured or _Noise(ASSUMED_DISAGREEMENT, 1.0)
    alpha = gate.alpha / candidates

    def detectable(tasks: int, repeats: int) -> float | None:
        return _detectable(*sizing.units_of(tasks, repeats, gate), noise, alpha)

    now = detectable(plan.tasks, plan.repeats)
    more_tasks = detectable(2 * plan.tasks, plan.repeats)
    more_repeats = detectable(plan.tasks, 2 * plan.repeats)
    hopeless = sizing.why_hopeless(plan.tasks, plan.repeats, gate, candidates)
    to_hold = _tasks_to_hold(plan, gate, noise, alpha) if sizing.rests_on_margin(gate) else None
    room = 1 - fmean(map(fmean, stored)) if stored else 1.0

    if hopeless:
        advice = hopeless
    elif to_hold and to_hold > plan.tasks:
        advice = (
            f"With this much noise, showing that the score holds takes about {to_hold} tasks: "
            "add tasks or repeats, widen `gate.margin`, or set `gate.require: no-harm`."
        )
    else:
        advice = _what_helps(now, more_tasks, more_repeats, room)

    arms = candidates + 1
    expected = [len(plan) * arms] * 3
    if not full:
        expected = [
            round(arms * _rehearse(plan, gate, candidates, noise, direction * (now or 0)))
            for direction in (0, 1, -1)
        ]
    trials = Trials(len(plan) * arms, *expected)
    return Forecast(
        hopeless, trials, now, more_tasks, more_repeats, to_hold, bool(measured), advice
    )


def _measure_noise(stored: Iterable[Sequence[float]]) -> _Noise | None:
    changes = [np.diff(seen) for seen in stored if len(seen) > 1]
    if not changes:
        return None
    sizes = np.abs(np.concatenate(changes))
    variance = float(np.square(sizes).mean())
    return _Noise(variance, variance / float(sizes.mean()) if variance else 1.0)


def _detectable(units: int, repeats: int, noise: _Noise, alpha: float) -> float | None:
    """A change mends some tasks and not others. That is variance too, and repeats leave it."""
    gain: float | None = 0.0
    for _ in range(8):
        uneven = (gain or 0) * max(0.0, noise.step - (gain or 0))
        gain = sizing.detectable(units, noise.variance / repeats + uneven, noise.step, alpha)
    return gain


def _tasks_to_hold(plan: Plan, gate: GateSettings, noise: _Noise, alpha: float) -> int:
    units, repeats = sizing.units_of(plan.tasks, plan.repeats, gate)
    needed = sizing.units_to_hold(noise.variance / repeats, gate.margin, alpha)
    return math.ceil(needed * plan.tasks / units)


def _what_helps(now: float | None, tasks: float | None, repeats: float | None, room: float) -> str:
    if now is None or tasks is None or repeats is None:
        return "The plan is too small to show a gain: add tasks."
    if now > room:
        return "The baseline scores too well for a gain to show: add tasks that it fails."
    if now - repeats > 0.75 * (now - tasks):
        return "More repeats would help about as much as more tasks."
    if now - repeats > 0.25 * (now - tasks):
        return "More repeats would help, and more tasks would help more."
    return "More tasks would help. More repeats would add little."


def _rehearse(plan: Plan, gate: GateSettings, candidates: int, noise: _Noise, gain: float) -> float:
    """The mean pairs that the real rule takes on made-up trials with this noise and gain."""
    rng = np.random.default_rng(0)
    used = 1.0
    if gate.objective != "score" and gain > 0:
        gain, used = 0.0, 1 - ASSUMED_SAVING
    half = noise.step / 2
    outcomes = {
        way: (Measure(0.5 - way * half, 1, 1, 1), Measure(0.5 + way * half, used, used, used))
        for way in (-1, 0, 1)
    }
    flip = min(1.0, noise.variance / noise.step**2) / 2
    taken = []
    for _ in range(min(30, max(2, REHEARSED_PAIRS // len(plan)))):
        changed = rng.random(plan.tasks) < abs(gain) / noise.step
        ways = rng.choice([-1, 0, 1], (plan.repeats, plan.tasks), p=[flip, 1 - 2 * flip, flip])
        ways[:, changed] = np.sign(gain)
        referee, pairs = Referee(plan, gate, candidates=candidates), iter(ways.ravel().tolist())
        while referee.decision is None:
            referee.add(*outcomes[next(pairs)])
        taken.append(referee.decision.pairs)
    return fmean(taken)
