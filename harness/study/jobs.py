"""The queue of jobs."""

import json
import sqlite3
from dataclasses import dataclass
from typing import Literal

from harness.digest import digest
from harness.errors import UserError
from harness.store.database import Store
from harness.study.results import Results
from harness.study.sources import Source, Sources

Kind = Literal["learn", "review", "memory", "explore"]
JobState = Literal["pending", "running", "saved", "done", "failed"]


@dataclass(frozen=True)
class Job:
    id: str
    kind: Kind
    due: float
    """Unix milliseconds."""
    instruction: str
    sources: list[Source]

    @property
    def hash(self) -> str:
        hashes = [source.hash for source in self.sources]
        return digest(self.id, self.kind, float(self.due), self.instruction, hashes)


@dataclass(frozen=True)
class Queued:
    created: bool
    id: str


@dataclass(frozen=True)
class JobStatus:
    id: str
    kind: Kind
    due: float
    state: JobState
    error: str | None


class Jobs:
    def __init__(self, store: Store) -> None:
        self._store, self._db = store, store.db

    def exists(self, job_id: str) -> bool:
        return self._find(job_id) is not None

    def get(self, job_id: str) -> Job:
        row = self._row(job_id)
        sources = Sources(self._store).get_all(json.loads(row["sources"]))
        return Job(row["id"], row["kind"], row["due"], row["instruction"], sources)

    def status(self, job_id: str) -> JobStatus:
        return _status(self._row(job_id))

    def latest(self, count: int) -> list[JobStatus]:
        query = "SELECT * FROM study_jobs ORDER BY due DESC, rowid DESC LIMIT ?"
        return [_status(row) for row in self._db.execute(query, (count,))]

    def enqueue(self, job: Job) -> Queued:
        """Call it in a transaction, so that a refused job stores nothing."""
        if stored := self._find(job.id):
            if stored["hash"] != job.hash:
                raise UserError(
                    f"The job id `{job.id}` is already used for other content. "
                    "Jobs never change, so give this one a new id."
                )
            return Queued(created=False, id=job.id)
        for source in job.sources:
            self._require_true_artifact(source)
            Sources(self._store).add(source)
        ids = json.dumps([source.id for source in job.sources])
        self._db.execute(
            "INSERT INTO study_jobs (id, kind, due, instruction, sources, hash)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            (job.id, job.kind, job.due, job.instruction, ids, job.hash),
        )
        return Queued(created=True, id=job.id)

    def _require_true_artifact(self, source: Source) -> None:
        if source.artifact_id is None:
            return
        stored = Results(self._store).stored_text(source.artifact_id)
        if stored is None:
            raise UserError(
                f"The `artifactId` of source `{source.id}` names no job that is done. "
                "Correct it, or leave it out."
            )
        if stored != source.text:
            raise UserError(
                f"The `text` of source `{source.id}` is not the stored result of its `artifactId`. "
                "Copy `stored` from `harness study show JOB --json`."
            )

    def _find(self, job_id: str) -> sqlite3.Row | None:
        query = "SELECT * FROM study_jobs WHERE id = ?"
        row: sqlite3.Row | None = self._db.execute(query, (job_id,)).fetchone()
        return row

    def _row(self, job_id: str) -> sqlite3.Row:
        if row := self._find(job_id):
            return row
        raise UserError(f"No job has the id `{job_id:.200}`. `harness study status` lists them.")


def _status(row: sqlite3.Row) -> JobStatus:
    due = int(row["due"]) if row["due"].is_integer() else row["due"]
    return JobStatus(row["id"], row["kind"], due, row["state"], row["error"])
