"""harness init"""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.output import Json, emit

COMMIT = '  git add -A && git commit -m "Set up harness"'
PROBE_PATCHES = "  harness probe      # measures the patches in candidates/"
PROBE_EDITS = "  harness probe .    # measures your uncommitted edits"


def init(
    service: Annotated[
        str, typer.Argument(metavar="[github|gitlab]", help="For --ci. Default: by the remote.")
    ] = "",
    ci: Annotated[bool, typer.Option("--ci", help="Also write a workflow for the gate.")] = False,
    agent: Annotated[
        str | None, typer.Option(help="chat, tools, dsh, claude-code or codex.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="Such as openai/gpt-5-mini.")] = None,
    as_json: Json = False,
) -> None:
    """Write a working set-up for what the repository already has. Overwrites nothing."""
    from harness.changes.candidate import waiting_patches
    from harness.starter import init as starter

    setup = starter.init(Path.cwd(), agent, model, service or ("auto" if ci else None))
    lines = [f"Wrote {name}" for name in setup.written]
    lines += [f"Kept  {name}" for name in setup.kept]
    lines += [f"Note: {note}" for note in setup.notes]
    lines += ["", "Next:", COMMIT]
    lines += [PROBE_PATCHES, PROBE_EDITS] if waiting_patches(setup.root) else [PROBE_EDITS]
    emit(setup, "\n".join(lines), as_json=as_json)
