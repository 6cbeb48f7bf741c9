"""harness plan, harness propose and harness loop"""

from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.output import Json, emit

if TYPE_CHECKING:
    from harness.loop.criteria import Criteria


def plan(
    task: Annotated[str, typer.Argument(metavar="REQUEST", help="What the agent should do.")],
    force: Annotated[bool, typer.Option("--force", help="Replace the stored criteria.")] = False,
    save: Annotated[bool, typer.Option("--save", help="Write it to suites/ as a task.")] = False,
    as_json: Json = False,
) -> None:
    """Turn a request into criteria that fail while it is undone."""
    from harness.loop import plan as planning
    from harness.loop.planned_task import save_as_task
    from harness.probing.api import wait_for
    from harness.probing.project import Project

    project = Project.find()
    criteria = wait_for(planning.plan(project, task, force))
    document, lines = criteria.model_dump(exclude_none=True), _describe(criteria)
    if save and criteria.checks:
        document["saved"] = save_as_task(project, criteria).relative_to(project.root)
        lines.append(f"Saved: {document['saved']}")
        if criteria.usable(has_judge=project.settings.judge is not None) != criteria.checks:
            lines.append("Note: the statements were left out, as probe.yaml sets no `judge`.")
        if project.settings.suites is not None:
            lines.append("Note: see that `suites` in probe.yaml covers this file.")
    emit(document, "\n".join(lines), as_json=as_json)
    raise typer.Exit(0 if criteria.checks else 1)


def _describe(criteria: Criteria) -> list[str]:
    lines = [f"It cannot be checked. {criteria.refusal}"] if criteria.refusal else []
    lines += [f"{each.kind}: {each.text}\n  {each.why}".rstrip() for each in criteria.checks]
    return lines + [f"Dropped {each}" for each in criteria.dropped]


def propose(
    finding: Annotated[
        str | None, typer.Argument(help="An id from `harness diagnose`. Default: the most severe.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Have a model write one candidate that should mend a finding."""
    from harness.loop import propose as proposing
    from harness.probing.api import wait_for
    from harness.probing.project import Project

    made = wait_for(proposing.propose(Project.find(), finding))
    lines = [
        f"{made.name}: {made.title}",
        f"  {made.reason}",
        f"  Finding: {made.finding}. Lever: {made.lever}. Tier: {made.tier}.",
        f"Next: harness probe {made.name}",
    ]
    emit(made, "\n".join(lines), as_json=as_json)


def loop(as_json: Json = False) -> None:
    """Run one pass: diagnose, propose, probe, and apply what improved."""
    from harness.loop.unattended import one_pass
    from harness.probing.api import wait_for
    from harness.probing.project import Project

    outcome = wait_for(one_pass(Project.find(), manual=True))
    emit(outcome, outcome.line, as_json=as_json)
    raise typer.Exit({"refused": 1, "failed": 3}.get(outcome.kind, 0))
