"""The command table, and how errors become exit codes."""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

from harness.cli import (
    ablate,
    adopt,
    compare,
    connect,
    diagnose,
    diff,
    gate,
    init,
    judge,
    loop,
    memory,
    observe,
    power,
    probe,
    prune,
    report,
    serve,
    skills,
    status,
    study,
    suite,
)
from harness.cli.output import emit, say
from harness.errors import Outage, Stop, UserError

INTERRUPTED = 130

app = typer.Typer(
    name="harness",
    help="An A/B probe for AI agents: keep a change only when it measurably helps.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(init.init)
app.command()(probe.probe)
app.command()(gate.gate)
app.command()(diff.diff)
app.command()(power.power)
app.command()(ablate.ablate)
app.command()(compare.compare)
app.command()(adopt.adopt)
app.command()(adopt.revert)
app.command()(loop.plan)
app.command()(loop.propose)
app.command()(loop.loop)
app.command()(status.status)
app.command()(prune.prune)
app.add_typer(judge.app, name="judge")
app.command()(report.report)
app.add_typer(suite.app, name="suite")
app.add_typer(skills.app, name="skills")
app.add_typer(study.app, name="study")
app.command()(observe.observe)
app.command()(diagnose.diagnose)
app.add_typer(memory.app, name="memory")
app.command()(connect.connect)
app.command()(connect.disconnect)
app.command()(connect.hook)
app.command()(serve.mcp)
app.command()(serve.serve)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"harness {version('harness-probe')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def run() -> None:
    import logging
    import sqlite3
    import traceback

    _start_quickly()

    class Stderr(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            say(record.getMessage())

    log = logging.getLogger("harness")
    log.handlers, log.propagate = [Stderr()], False
    log.setLevel(logging.INFO)
    try:
        _require_text(sys.argv[1:])
        app(prog_name="harness")
    except SystemExit as leaving:
        if leaving.code == INTERRUPTED:
            _fail("Interrupted. Finished work is kept.", INTERRUPTED)
        # Typer has printed the usage error that it leaves for.
        if "--json" in sys.argv and (usage := getattr(leaving.__context__, "format_message", None)):
            emit({"error": usage()}, "", as_json=True)
        raise
    except UserError as error:
        _fail(str(error), error.exit_code)
    except (Stop, Outage) as error:
        _fail(str(error), 3)
    except (OSError, sqlite3.OperationalError) as error:
        _fail(
            f"{error}. Check the free space and the permissions of the project's folder, "
            "and run the command again. Finished work is kept.",
            3,
        )
    except Exception as error:
        # Python's own exit code, 1, would say that a change was measured and did not pass.
        say(_masked(traceback.format_exc()))
        _fail(f"{error!r}. This is a fault in harness. Please report it with the lines above.", 3)


def _start_quickly() -> None:
    """Settings for the whole process, which the command may choose and the library may not."""
    # Most objects are made by imports and live to the end. Looking for cycles among them, at
    # the usual pace and again on exit, takes a fifth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Our arrays are too small for NumPy's threads, which spin as they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Or pydantic searches every installed package for plugins, and shows them what it validates.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")


def _require_text(arguments: list[str]) -> None:
    for argument in arguments:
        try:
            argument.encode()
        except UnicodeEncodeError:
            shown = os.fsencode(argument).decode(errors="backslashreplace")
            raise UserError(
                f"The argument `{shown}` is not valid UTF-8. Retype it, or rename what it names."
            ) from None


def _masked(text: str) -> str:
    from harness.masking import Masker

    return Masker().text(text)


def _fail(message: str, code: int) -> None:
    message = _masked(message)
    if "--json" in sys.argv:
        emit({"error": message}, "", as_json=True)
    say(f"error: {message}")
    sys.exit(code)
