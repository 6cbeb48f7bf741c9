"""harness judge calibrate"""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.arguments import run_folder
from harness.cli.output import Json, emit

app = typer.Typer(help="Measure the judge.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def calibrate(
    labels: Annotated[Path, typer.Argument(help="A table of labelled pairs or outputs.")],
    question: Annotated[str | None, typer.Option(help="What to ask about each pair.")] = None,
    rubric: Annotated[str | None, typer.Option(help="The criterion for single outputs.")] = None,
    model: Annotated[str | None, typer.Option(help="Try this model as the judge.")] = None,
    export: Annotated[
        str | None,
        typer.Option(metavar="RUN", help="Write LABELS from a run, with the labels left empty."),
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most rows to export.")] = 100,
    as_json: Json = False,
) -> None:
    """Measure how far the judge agrees with your labels, and how it leans."""
    import asyncio

    from harness.probing import calibrate as calibrating
    from harness.probing.project import Project
    from harness.scoring.judge.findings import describe, summary
    from harness.scoring.judge.labels import read_labels

    project = Project.find()
    if export:
        folder = run_folder(export)
        labels.parent.mkdir(parents=True, exist_ok=True)
        rows = calibrating.export_work(
            folder, labels, limit=limit, question=question, rubric=rubric
        )
        wanted = "yes or no" if rubric else "1, 2 or tie"
        text = f"Wrote {rows} rows to {labels}. Fill in `label` with {wanted}, then calibrate."
        emit({"labels": labels, "rows": rows}, text, as_json=as_json)
        return
    found = read_labels(labels, question, rubric)
    result = asyncio.run(calibrating.calibrate(project, found, model))
    document = result.model_dump() | {"summary": " ".join(summary(result))}
    emit(document, describe(result), as_json=as_json)
