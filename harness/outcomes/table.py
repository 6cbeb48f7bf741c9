"""A table with `task`, `score` and, where there are repeats, `trial`."""

import re
import unicodedata
from collections.abc import Sequence
from statistics import fmean

from harness.errors import UserError
from harness.outcomes.score import read_score
from harness.store.trial import Trial
from harness.suites.row import Row
from harness.transcripts.transcript import Tokens

COLUMNS = ("task", "score", "trial", "input", "output", "tokens", "cost", "seconds", "arm")
SUMMARIES = ("average", "avg", "mean", "overall", "total")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?")


def table_trials(rows: Sequence[Row]) -> list[Trial]:
    seen: dict[tuple[str, str], Row] = {}
    for number, row in enumerate(rows):
        task, trial = _task(row), _cell(row, "trial")
        if not task or "score" not in row.fields:
            raise UserError(
                f"{row.source}: a result needs `task` and `score`. "
                f"This row has: {', '.join(name for name in row.fields if _cell(row, name))}."
            )
        if _cell(row, "arm") != _cell(rows[0], "arm"):
            raise UserError(
                f"{row.source}: the `arm` changes here, and one arm's results would be taken for "
                "repeats of the other's. Give each arm a file of its own."
            )
        if (first := seen.setdefault((task, trial or f"row {number}"), row)) is not row:
            raise UserError(
                f"{row.source}: trial {trial} of task {task} is also at {first.source}. "
                "Give each arm a file of its own, and each repeat a number of its own."
            )
    _refuse_summary(rows)
    in_order = sorted(seen, key=lambda key: (len(key[1]), key[1]))
    return [_trial(seen[key]) for key in in_order]


def _refuse_summary(rows: Sequence[Row]) -> None:
    """A spreadsheet's closing average would count as one more task."""
    if not rows or _task(rows[-1]).lower().rstrip(":") not in SUMMARIES:
        return
    *others, last = (read_score(row.fields["score"], row.source) for row in rows)
    scores = [score for score in others if score is not None]
    if last and last < 1 and scores and abs(last - fmean(scores)) <= 0.01:
        raise UserError(
            f"{rows[-1].source}: `{_task(rows[-1])}` holds the mean of the rows above it. "
            "Remove the row, or rename it if it is a task."
        )


def _task(row: Row) -> str:
    """Names that look the same are the same, whichever program saved them."""
    return unicodedata.normalize("NFC", _cell(row, "task")).replace("\xa0", " ")


def _trial(row: Row) -> Trial:
    tokens = _amount(row, "tokens")
    return Trial(
        arm="",
        task=_task(row),
        repeat=0,
        score=read_score(row.fields["score"], row.source),
        input=_cell(row, "input"),
        output=_cell(row, "output"),
        tokens=None if tokens is None else Tokens(input=round(tokens)),
        cost=_amount(row, "cost"),
        seconds=_amount(row, "seconds"),
    )


def _cell(row: Row, name: str) -> str:
    value = row.fields.get(name)
    return "" if value is None else str(value).strip()


def _amount(row: Row, name: str) -> float | None:
    if not (text := _cell(row, name)):
        return None
    number = "".join(text.strip("$").split())
    # Tokens are whole, so their comma groups thousands. Elsewhere 1,500 may also be one and a half.
    if not _THOUSANDS.fullmatch(number):
        number = number.replace(",", ".")
    elif name == "tokens" or "." in number:
        number = number.replace(",", "")
    is_cell = isinstance(row.fields[name], str)
    is_ambiguous = name == "tokens" and is_cell and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", number)
    try:
        amount = -1 if is_ambiguous else float(number)
    except ValueError:
        amount = -1
    if not 0 <= amount < float("inf"):
        raise UserError(
            f"{row.source}: `{name}` is {text!r:.60}. "
            "Write a number such as 1234.5, with no mark between its thousands."
        )
    return amount
