"""`harness report`: write a run's reports again."""

from typing import Annotated

import typer

from harness.cli.arguments import run_folder
from harness.cli.output import Json, emit


def report(
    run: Annotated[
        str | None, typer.Argument(help="A run's id or its folder. The default is the latest run.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a run's report.md, report.html and charts again. No trial is run."""
    import os

    from harness.reports.folder import render_again
    from harness.reports.inert import one_line
    from harness.reports.wording import headline

    folder = run_folder(run)
    result = render_again(folder)
    lines = [f"{one_line(each.name)}: {headline(each, result)}" for each in result.candidates]
    lines += [os.path.relpath(folder / name) for name in ("report.md", "report.html")]
    emit(result, "\n".join(lines), as_json=as_json)
