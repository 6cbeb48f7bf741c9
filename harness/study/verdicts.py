"""The tie to the probe: the verdict on a candidate that cites a lesson is a trial of that lesson.

Trials are made from the stored verdicts whenever lessons are read. So every probe counts, however
it was started, and no kill can come between a verdict and its trial.
"""

import json
import re
import sqlite3
from typing import Literal

from harness.changes.candidate import header_field
from harness.reports.result import CandidateResult
from harness.store.database import Store
from harness.store.state import State
from harness.study.fields import write_time
from harness.study.lesson import Trial
from harness.study.lesson_store import LessonStore
from harness.study.sources import Source, Sources

CITES = "Cites"
LESSON_ID = re.compile(r"lesson-[0-9a-f]{12}\b")
RECORDED_THROUGH = "study.last_verdict"
CHANGE = {"name", "title", "description", "changes"}
OUTCOME = {
    "name",
    "verdict",
    "reason",
    "tasks",
    "baseline_mean",
    "candidate_mean",
    "delta",
    "interval",
}
# A gain that was not shown is no evidence against a lesson. Only a loss is.
MEANING: dict[str, Literal["supported", "contradicted"]] = {
    "improved": "supported",
    "regressed": "contradicted",
}


def record_verdicts(store: Store) -> None:
    if not _unrecorded(store).fetchone():
        return
    with store.transaction():
        for row in _unrecorded(store).fetchall():
            _record(store, row)
            State(store).set(RECORDED_THROUGH, {"id": row["id"], "at": row["at"]})


def _unrecorded(store: Store) -> sqlite3.Cursor:
    """By time too, as the ids of pruned verdicts are given out again."""
    return store.db.execute(
        "SELECT verdicts.*, started FROM verdicts JOIN runs ON runs.id = run"
        " WHERE verdicts.id > :id OR at > :at ORDER BY verdicts.id",
        State(store).get(RECORDED_THROUGH, {"id": 0, "at": 0}),
    )


def _record(store: Store, row: sqlite3.Row) -> None:
    result = CandidateResult.model_validate_json(row["result"])
    lessons, sources = LessonStore(store), Sources(store)
    named = dict.fromkeys(LESSON_ID.findall(header_field(result.description, CITES)))
    if not (cited := [lesson for lesson in named if lessons.find(lesson)]):
        return
    # A rerun on stored trials shares the first run's session and decision, so it counts once.
    first = store.db.execute(
        "SELECT run, started FROM verdicts JOIN runs ON runs.id = run WHERE candidate = :candidate"
        " AND baseline = :baseline AND draw IS :draw ORDER BY verdicts.id LIMIT 1",
        dict(row),
    ).fetchone()
    decision_id = f"probe:{first['run']}:{row['candidate'][:12]}:change"
    decision = sources.find(decision_id) or _source(decision_id, result, CHANGE, first["started"])
    outcome_id = f"probe:{row['run']}:{row['id']}:verdict"
    outcome = _source(outcome_id, result, OUTCOME, max(row["at"], first["started"] + 0.01))
    sources.add(decision)
    sources.add(outcome)
    for lesson in cited:
        trial = Trial(
            id=f"{outcome.id}:{lesson}",
            lesson=lesson,
            session=first["run"],
            decision=decision.id,
            outcome=outcome.id,
            verdict=MEANING.get(result.verdict, "inconclusive"),
            attribution="unknown" if result.touched == 0 else "model-decision",
        )
        lessons.record(trial)


def _source(source_id: str, result: CandidateResult, fields: set[str], at: float) -> Source:
    text = json.dumps(result.model_dump(mode="json", include=fields), ensure_ascii=False, indent=1)
    return Source(id=source_id, text=text, as_of=write_time(at))
