"""The stopping rule alone, for use with any runner."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
from pydantic import ValidationError

from harness.config.probe import GateSettings
from harness.errors import UserError
from harness.stats.decision import Decision
from harness.stats.plan import Plan
from harness.stats.referee import Measure, Referee


class BadInput(UserError, ValueError):
    """Callers of a Python function expect a ValueError."""


def decide[Task](
    run_trial: Callable[[str, Task, int], float | Measure | None],
    tasks: Iterable[Task],
    repeats: int = 1,
    alpha: float = 0.05,
    seed: int = 0,
    *,
    candidates: int = 1,
    full: bool = False,
    **gate: Any,
) -> Decision:
    """Run pairs of trials until there is a verdict, and no more.

    `run_trial(arm, task, repeat)` gets "baseline" or "candidate" as the arm. It returns a score
    from 0 to 1, a `Measure` if the gate needs tokens, cost or latency, or None for a lost trial.
    `gate` takes the keys of `gate` in probe.yaml: require, margin, claim, objective and limits.
    `candidates` is how many are being tried against this baseline, and so share alpha.
    `full` turns early stopping off. Bad input raises ValueError.
    """
    listed = _distinct(tasks)
    plan = Plan(len(listed), _whole("repeats", repeats, 1), _whole("seed", seed, 0))
    settings = _settings(alpha=alpha, **gate)
    referee = Referee(plan, settings, candidates=_whole("candidates", candidates, 1), full=full)

    def measure(arm: str, task: Task, repeat: int) -> Measure | None:
        result = run_trial(arm, task, repeat)
        if result is None:
            return None
        measured = result if isinstance(result, Measure) else Measure(result)
        if problem := _problem(measured):
            raise BadInput(f"run_trial({arm!r}, {task!r}, {repeat}) returned {problem}.")
        return Measure(float(measured.score), *measured[1:])

    pair = 0
    while referee.decision is None:
        index, repeat = plan[pair]
        task = listed[index]
        referee.add(measure("baseline", task, repeat), measure("candidate", task, repeat))
        pair += 1
    return referee.decision


def _problem(measure: Measure) -> str | None:
    if not (isinstance(measure.score, float | int | Real | np.bool_) and 0 <= measure.score <= 1):
        return f"the score {measure.score!r}. Return a number from 0 to 1, or None for a lost trial"
    for used in measure[1:]:
        if used is not None and not (isinstance(used, Real) and 0 <= float(used) < math.inf):
            return f"{measure!r}. Tokens, cost and latency must be finite and at least 0, or None"
    return None


def _distinct[Task](tasks: Iterable[Task]) -> list[Task]:
    if isinstance(tasks, str | bytes) or not isinstance(tasks, Iterable):
        raise BadInput(f"tasks is {tasks!r}. Pass a list of task ids.")
    listed = list(tasks)
    if not listed:
        raise BadInput("tasks is empty. Pass at least one task id.")
    try:
        twice, count = Counter[object](listed).most_common(1)[0]
    except TypeError:  # whole rows, not ids
        twice, count = Counter(map(repr, listed)).most_common(1)[0]
    if count > 1:
        raise BadInput(f"tasks has {twice!r} more than once. List it once, and set repeats.")
    return listed


def _whole(name: str, value: object, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise BadInput(f"{name} is {value!r}. Pass a whole number of at least {least}.")
    return int(value)


def _settings(**gate: Any) -> GateSettings:
    try:
        return GateSettings(**gate)
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInput(f"{first['loc'][0]} is {first['input']!r}. {first['msg']}.") from None
