"""harness prune"""

from typing import Annotated

import typer

from harness.cli.output import Json, emit


def prune(
    days: Annotated[
        int | None,
        typer.Option(min=0, max=100_000, help="Drop what is older than this. [default: 30]"),
    ] = None,
    latest: Annotated[int, typer.Option(min=0, help="Keep this many runs, however old.")] = 10,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would go, and drop nothing.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Drop old runs, reports and cached workspaces. The evidence of adopted changes stays."""
    from harness.probing import prune as pruning
    from harness.probing.project import Project
    from harness.store.database import STORE_FOLDER
    from harness.study.verdicts import record_verdicts

    project = Project.find(required=False)
    if (project.root / STORE_FOLDER).exists() and not dry_run:
        with project.store() as store:
            record_verdicts(store)  # or a lesson would lose the verdicts that it has not read yet
    done = pruning.prune(project, days=days, latest=latest, dry_run=dry_run)
    kept = ", ".join(f"{count:,} {reason}" for reason, count in done.kept.items())
    text = (
        f"{'Would free' if dry_run else 'Freed'} {done.bytes / 1e6:,.1f} MB. "
        f"Runs: {len(done.runs):,}, trials: {done.trials:,}, judgements: {done.judgements:,}, "
        f"cached workspaces: {done.workspaces:,}.\nRuns kept: {kept or 'none'}."
    )
    emit(done, text, as_json=as_json)
