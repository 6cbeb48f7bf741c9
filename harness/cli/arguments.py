"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Baseline = Annotated[str, typer.Option(metavar="REF", help="The commit to compare against.")]
Candidates = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="CANDIDATE",
        help="A branch, a patch, or . for the uncommitted edits. Default: all of candidates/.",
    ),
]
Full = Annotated[bool, typer.Option("--full", help="Run every trial: no early stopping.")]
Fresh = Annotated[bool, typer.Option("--fresh", help="Reuse no stored trial.")]


def run_folder(run: str | None) -> Path:
    """By its id, its folder or a file in that, such as the report whose path a probe prints."""
    from harness.probing.project import REPORTS, find_root
    from harness.reports.folder import RESULT_FILE, find_run

    folder = Path(run).parent if run and Path(run).is_file() else Path(run or "")
    if run and (folder / RESULT_FILE).is_file():
        return folder
    return find_run(find_root() / REPORTS, run)
