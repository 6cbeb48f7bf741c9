"""harness observe"""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.output import Json, emit, say

SKIPPED_SHOWN = 10
WORKERS = 2
"""Besides this process. Each needs about 70 MB."""


def observe(
    logs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[LOG]...", help="Logs or folders. Default: this project's logs."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Remember the finished turns of agents' logs. No model is called."""
    from harness.loop import observe as observing
    from harness.loop.memory import refresh
    from harness.loop.watch import check_watches
    from harness.probing.project import Project

    project = Project.find(required=False)
    added = observing.observe(
        project, logs or None, workers=min(WORKERS, (os.process_cpu_count() or 1) - 1)
    )
    skills = refresh(project)
    check_watches(project)
    for reason in added.skipped[:SKIPPED_SHOWN]:
        say(f"Skipped {reason}")
    if more := len(added.skipped[SKIPPED_SHOWN:]):
        say(f"Skipped {more:,} more files.")
    lines = [
        f"Logs read: {added.logs:,}. New turns: {added.turns:,}, tool calls: {added.tool_calls:,}, "
        f"failures: {added.failures:,}, corrections: {added.corrections:,}, "
        f"skill loads: {added.skill_loads:,}.",
        *(f"Distilled the skill {name}." for name in skills),
    ]
    if not added.logs and not logs:
        lines = [
            f"No session of dsh, Claude Code or Codex was found for {project.root}. "
            "Name a log or a folder: harness observe LOG"
        ]
    emit(asdict(added) | {"distilled": skills}, "\n".join(lines), as_json=as_json)
