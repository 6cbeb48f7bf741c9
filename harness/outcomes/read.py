"""Tell a file of results by its content, and read its arms."""

import json
from pathlib import Path
from typing import Any

from harness.config.files import read_text, whole_characters
from harness.errors import UserError
from harness.outcomes.inspect_log import archived_samples, inspect_trials
from harness.outcomes.promptfoo import is_promptfoo_result, promptfoo_arms
from harness.outcomes.table import COLUMNS, table_trials
from harness.store.trial import Trial
from harness.suites.rows import format_of, read_rows

PROMPTFOO_CSV = ",Status,Score,Named Scores,"


def read_arms(path: Path, scorer: str = "") -> dict[str, list[Trial]]:
    """Each arm in the file, with its trials in the order of their repeats."""
    if not path.is_file():
        raise UserError(
            f"{path} is not a file. Give a table, promptfoo's output or an Inspect log."
        )
    try:
        arms = _read(path, scorer)
    except (KeyError, TypeError, AttributeError, ValueError, RecursionError) as error:
        raise UserError(
            f"{path} cannot be read as results ({type(error).__name__}: {error}). "
            "Write it again, or give a table with `task` and `score`."
        ) from None
    if not any(arms.values()):
        raise UserError(f"{path} holds no results.")
    return arms


def _read(path: Path, scorer: str) -> dict[str, list[Trial]]:
    name, kind = str(path), format_of(path)
    if kind == ".eval":
        return {name: inspect_trials(archived_samples(path), name, scorer)}
    if kind == ".json" and isinstance(document := _json(path), dict):
        if "eval" in document:
            return {name: inspect_trials(document.get("samples") or [], name, scorer)}
        if isinstance(document.get("results"), dict):
            return promptfoo_arms(document["results"]["results"])
    if kind == ".csv" and PROMPTFOO_CSV in read_text(path, name).partition("\n")[0]:
        raise UserError(
            f"{path} is promptfoo's CSV, which does not say which rows are repeats of one test. "
            "Write JSON instead: promptfoo eval -o results.json"
        )
    rows = list(read_rows(path, name, columns=COLUMNS))
    if rows and is_promptfoo_result(rows[0].fields):
        return promptfoo_arms(row.fields for row in rows)
    return {name: table_trials(rows)}


def _json(path: Path) -> Any:
    # Inspect writes NaN for a missing score, which a suite's stricter reader would refuse.
    return json.loads(whole_characters(read_text(path, str(path))))
