"""What a check is given and what it returns, for the built-in kinds and for plugins."""

from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Protocol

from harness.config.checks import Check
from harness.store.trial import Trial
from harness.suites.task import Task


@dataclass(frozen=True, slots=True)
class Outcome:
    passed: bool
    detail: str = ""
    """What was seen. It should read well whether the check passed or not."""
    partial: float | None = None
    """A score between 0 and 1, for a check that grades."""

    @property
    def score(self) -> float:
        return float(self.passed) if self.partial is None else self.partial

    def negated(self) -> Outcome:
        return Outcome(not self.passed, self.detail)


class Checker(Protocol):
    """A kind of check that reads only the task and the trial's record. It may be async."""

    def __call__(self, check: Check, task: Task, trial: Trial, /) -> Outcome | Awaitable[Outcome]:
        """Raises TimeoutError when it cannot tell, which fails the check and its `not_` form."""


def broken(check: Check, task: Task, cause: str) -> str:
    """The message for a check that can say nothing about any agent."""
    return f"{task.source}: the `{check.kind}` check is broken: {cause}"
