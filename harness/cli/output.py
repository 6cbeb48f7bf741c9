"""Printing. With --json, stdout holds one JSON document and all else goes to stderr."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document on stdout.")]


def say(text: str) -> None:
    """Progress, warnings and errors, on stderr."""
    from harness.reports.inert import for_terminal

    print(for_terminal(text), file=sys.stderr, flush=True)


def emit(document: object, text: str, *, as_json: bool) -> None:
    """A command's answer: `document` (models, dataclasses, plain data) or `text` for people."""
    from pydantic_core import to_jsonable_python

    from harness.reports.inert import for_json, for_terminal

    if not as_json:
        print(for_terminal(text))
        return
    if text:
        say(text)
    print(for_json(json.dumps(to_jsonable_python(document), indent=2)))


def columns(rows: Iterable[Sequence[str]]) -> str:
    """Rows of cells, indented and lined up."""
    from harness.reports.inert import one_line

    table = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(
        "  " + "  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in table
    )
