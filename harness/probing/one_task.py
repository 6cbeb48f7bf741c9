"""A probe of one task, with repeats. Its verdict speaks for that task alone."""

from collections.abc import Sequence

from harness.config.checks import Check, parse_check, require_meaningful
from harness.digest import digest
from harness.errors import UserError
from harness.probing.project import Project
from harness.suites.task import NO_TASKS, Measurement, Suite, Task, Workspace

FEWEST_REPEATS = 12


def command_check(command: str, source: str) -> Check:
    check = parse_check({"run": command}, source)
    require_meaningful(check, source)
    return check


def one_task(
    project: Project, text: str, checks: Sequence[Check], ref: str = "HEAD"
) -> tuple[Project, Measurement]:
    """The project with the gate that one task needs, and the task, in the repository at `ref`."""
    if not (text := text.strip()):
        raise UserError("The task is empty. Say what the agent should do.")
    name = f"task-{digest(text)[:10]}"
    suite, start = Suite("one task", project.root), Workspace(ref=ref)
    task = Task(name, suite, "the task", text, {}, {"id": name}, tuple(checks), workspace=start)
    settings = project.settings
    gate = settings.gate.model_copy(update={"claim": "suite"})
    suites = project.measurement() if project.has_suites else NO_TASKS
    project = project.with_settings(gate=gate, repeats=max(settings.repeats, FEWEST_REPEATS))
    return project, Measurement([task], suites.paths)
