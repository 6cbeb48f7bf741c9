"""Scoring answers that are known: a task's reference should pass, and doing nothing should not."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator, Collection
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from harness.config.probe import ProbeSettings
from harness.errors import UserError
from harness.masking import Masker
from harness.models.gateway import Gateway
from harness.probing.project import NEVER_IN_AN_ARM
from harness.sandbox.box import Box
from harness.sandbox.sandbox import Sandbox
from harness.sandbox.templates import Templates
from harness.scoring.scorer import Scorer
from harness.store.database import Store
from harness.store.trial import Trial
from harness.suites.foreign.harbor import solution_command
from harness.suites.task import Task, Workspace

SOLUTION_PLACE = ".harbor/solution"
SHOWN_OF_A_FAILURE = 300


@dataclass(frozen=True)
class Tried:
    task: Task
    empty_passed: bool
    reference_failure: str | None
    """Empty when the reference passed, and None when there is none."""


async def try_answers(
    root: Path, settings: ProbeSettings, hidden: Collection[Path], tasks: list[Task]
) -> list[Tried]:
    """The tasks must have no check that needs a judge."""
    inside = [path.relative_to(root).as_posix() for path in hidden if path.is_relative_to(root)]
    async with AsyncExitStack() as stack:
        # A store of its own, so that checking leaves nothing in the folder where it is run.
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="harness-")))
        store = stack.enter_context(Store(scratch))
        gateway = await stack.enter_async_context(Gateway(settings))
        sandbox = await stack.enter_async_context(Sandbox(settings, root, hidden))
        templates = Templates(sandbox, root, scratch / "workspaces", [*NEVER_IN_AN_ARM, *inside])
        scorer = Scorer(settings, gateway, sandbox, store)
        stack.push_async_callback(scorer.close)
        await scorer.prepare(tasks)
        examiner = _Examiner(sandbox, templates, scorer, settings.timeout)
        waiting, tried = iter(tasks), {}

        async def work() -> None:
            for task in waiting:
                tried[task.id] = await examiner.examine(task)

        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(settings.concurrency or os.process_cpu_count() or 1):
                    group.create_task(work())
        except* UserError as errors:
            raise errors.exceptions[0] from None
    return [tried[task.id] for task in tasks]


@dataclass(frozen=True)
class _Examiner:
    sandbox: Sandbox
    templates: Templates
    scorer: Scorer
    timeout: float

    async def examine(self, task: Task) -> Tried:
        async with self._box(task) as box:
            empty_passed = not await self._failure(task, "", box)
        if not task.solution:
            # An output alone leaves no files to look at.
            checks = tuple(check for check in task.checks if check.base != "file")
            if task.reference is None or not checks:
                return Tried(task, empty_passed, None)
            task = replace(task, checks=checks)
        async with self._box(task) as box:
            output, failure = task.reference, ""
            if box and task.solution:
                printed, failure = await self._solve(task.solution, task, box)
                output = printed if output is None else output
            return Tried(
                task, empty_passed, failure or await self._failure(task, output or "", box)
            )

    @asynccontextmanager
    async def _box(self, task: Task) -> AsyncIterator[Box | None]:
        if not (task.solution or self.scorer.needs_workspace(task)):
            yield None
            return
        start = task.workspace or Workspace()
        template = await self.templates.build(start.folder, start.ref, start.setup)
        async with self.sandbox.box(template) as box:
            for source, place in start.files:
                box.lay(source, place)
            yield box

    async def _solve(self, solution: Path, task: Task, box: Box) -> tuple[str, str]:
        """What the script printed, and why it failed if it did."""
        self.sandbox.require_confinement(f"The solution of the task at {task.source}")
        if command := solution_command(solution, SOLUTION_PLACE):
            box.lay(solution.parent, SOLUTION_PLACE)
            argv, mounts = ["sh", "-c", command], {}
        else:
            place = f"/harness-solution/{solution.name}"
            runner = [] if os.access(solution, os.X_OK) else [_interpreter(solution)]
            argv, mounts = [*runner, box.path_of(solution, place)], {place: solution}
        done = await box.run(
            argv,
            stdin=task.input,
            mounts=mounts,
            network=task.suite.agent_network,
            timeout=self.timeout,
        )
        if done.timed_out:
            return "", f"{solution.name} timed out after {self.timeout:g} s"
        failure = f"{solution.name} exited with {done.code}: {_ending(done.stderr)}"
        return done.stdout, failure if done.code else ""

    async def _failure(self, task: Task, output: str, box: Box | None) -> str:
        trial = Trial(arm="reference", task=task.id, repeat=0, input=task.input, output=output)
        await self.scorer.score(task, trial, box)
        failed = (result for result in trial.checks if not result.passed)
        return "; ".join(f"`{result.name}`: {_ending(result.detail)}" for result in failed)


def _interpreter(script: Path) -> str:
    return "python3" if script.suffix == ".py" else "bash"


def _ending(text: str) -> str:
    return " ".join(Masker().text(text).split())[-SHOWN_OF_A_FAILURE:]
