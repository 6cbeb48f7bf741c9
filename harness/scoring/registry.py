"""The checks that need only a trial's record, by kind: the built-in ones and plugins."""

import inspect
import pkgutil
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from harness.config.check_kinds import plugin_path
from harness.config.checks import Check
from harness.digest import digest
from harness.errors import Outage, Stop, UserError
from harness.scoring import steps, structured, text
from harness.scoring.checker import Checker, Outcome, broken
from harness.store.trial import Trial
from harness.suites.task import Task

BUILT_IN: dict[str, Callable[[Check, Task, Trial], Outcome]] = {
    "equals": text.output_text,
    "contains": text.output_text,
    "starts_with": text.output_text,
    "regex": text.output_text,
    "number": text.number,
    "json": structured.json_value,
    "json_schema": structured.json_schema,
    "used_tool": steps.used_tool,
    "used_skill": steps.used_skill,
    "max_steps": steps.max_steps,
}


def plugin_fingerprint(check: Check, task: Task) -> str:
    """A hash of the plugin's module. Raises UserError when it cannot be loaded."""
    try:
        return _load(check.kind)[1]
    except Exception as error:
        cause = f"{error!r}. Install it where harness is installed, or use a `python` check."
        raise UserError(broken(check, task, cause)) from None


async def run_plugin(check: Check, task: Task, trial: Trial) -> Outcome:
    try:
        outcome = _load(check.kind)[0](check, task, trial)
        if inspect.isawaitable(outcome):
            outcome = await outcome
    except Outage, Stop, TimeoutError:
        raise
    except Exception as error:
        raise UserError(broken(check, task, f"it raised {error!r}. Mend the plugin.")) from None
    if not isinstance(outcome, Outcome) or not 0 <= outcome.score <= 1:
        cause = f"it returned {outcome!r}. Return an Outcome with a score from 0 to 1."
        raise UserError(broken(check, task, cause))
    return outcome


@cache
def _load(kind: str) -> tuple[Checker, str]:
    found = pkgutil.resolve_name(plugin_path(kind) or kind)
    source = Path(inspect.getfile(inspect.getmodule(found) or found)).read_bytes()
    checker: Any = found() if inspect.isclass(found) else found
    return checker, digest(source)
