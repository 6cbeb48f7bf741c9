"""harness suite check"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.output import Json, emit, say
from harness.errors import UserError

if TYPE_CHECKING:
    from harness.probing.suite_check import SuiteFindings

SHOWN = 10

app = typer.Typer(help="Work with suites.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def check(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FILE]...", help="Files or folders. Default: the project's suites."
        ),
    ] = None,
    run: Annotated[bool, typer.Option(help="Score references and empty answers.")] = True,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 on a warning.")] = False,
    as_json: Json = False,
) -> None:
    """Validate suites without a model: duplicates, checks that cannot fail, references."""
    from harness.config.probe import ProbeSettings
    from harness.probing.project import Project, find_root
    from harness.probing.suite_check import check_suites

    try:
        root = find_root()
    except UserError:
        if not files and not Path("suites").is_dir():
            raise
        root, settings = Path.cwd(), ProbeSettings()
    else:
        settings = Project.find(root).settings
    names = [os.path.relpath(file, root) for file in files] if files else settings.suites
    suites = check_suites(root, settings, names, run=run)
    errors = [error for suite in suites for error in suite.errors]
    failed = any(suite.failures or (strict and suite.warnings) for suite in suites)
    document = {
        "passed": not errors and not failed,
        "tasks": sum(suite.tasks for suite in suites),
        "suites": suites,
        **({"error": "\n".join(errors)} if errors else {}),
    }
    emit(document, "\n".join(line for suite in suites for line in _lines(suite)), as_json=as_json)
    for error in errors:
        say(f"error: {error}")
    raise typer.Exit(2 if errors else int(failed))


def _lines(suite: SuiteFindings) -> Iterator[str]:
    facts = [
        "cannot be used" if suite.errors else f"{suite.tasks:,} task{'s' * (suite.tasks != 1)}"
    ]
    if suite.references_run:
        facts.append(f"references pass {suite.references_passed} of {suite.references_run}")
    if suite.empty_answers_run:
        facts.append(
            f"empty answers pass {suite.empty_answers_passed} of {suite.empty_answers_run}"
        )
    yield f"{suite.file}: {'; '.join(facts)}"
    for kind, texts in {
        "failed": suite.failures,
        "warning": suite.warnings,
        "note": suite.notes,
    }.items():
        yield from (f"  {kind}: {text}" for text in texts[:SHOWN])
        if len(texts) > SHOWN:
            yield f"  and {len(texts) - SHOWN:,} more, which --json lists"
