"""Episodes and beliefs in the store."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from harness.skills.belief import Belief
from harness.skills.catalogue import Found, own_skills
from harness.skills.episode import Episode, EpisodeState, SkillMeta, TaskContext
from harness.skills.replies import Verdict
from harness.store.database import Store
from harness.store.spending import DAY

KEPT_DAYS = 120
KEPT_EPISODES = 4000
PREDICTING, JUDGING = "skill-prediction", "skill-judge"
"""Their kinds in `Spending`."""


class Records:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._db = store.db
        self.trouble: str | None = None
        """Why these records are only in memory."""

    def episode(self, episode_id: str) -> Episode | None:
        row = self._db.execute("SELECT record FROM episodes WHERE id = ?", (episode_id,)).fetchone()
        return Episode.model_validate_json(row["record"]) if row else None

    def episodes(
        self,
        *,
        skill: str | None = None,
        version: str | None = None,
        state: EpisodeState | None = None,
        since: float | None = None,
        limit: int = -1,
        offset: int = 0,
    ) -> list[Episode]:
        """The newest first."""
        tests = {"skill =": skill, "version =": version, "state =": state, "started >=": since}
        given = {test: value for test, value in tests.items() if value is not None}
        where = " AND ".join(f"{test} ?" for test in given) or "1"
        rows = self._db.execute(
            f"SELECT record FROM episodes WHERE {where}"
            " ORDER BY started DESC, rowid DESC LIMIT ? OFFSET ?",
            (*given.values(), limit, offset),
        )
        return [Episode.model_validate_json(row["record"]) for row in rows]

    def verdicts(self, skill: str, limit: int) -> list[tuple[TaskContext, Verdict]]:
        """Of its newest judged loads. This is far quicker than reading their episodes."""
        rows = self._db.execute(
            "SELECT json_extract(record, '$.task'), json_extract(record, '$.judgement.verdict')"
            " FROM episodes INDEXED BY episodes_by_skill WHERE skill = ? AND state = 'judged'"
            " ORDER BY started DESC, rowid DESC LIMIT ?",
            (skill, limit),
        )
        return [(TaskContext.model_validate_json(task), verdict) for task, verdict in rows]

    def count(self, state: EpisodeState) -> int:
        query = "SELECT count(*) FROM episodes WHERE state = ?"
        return int(self._db.execute(query, (state,)).fetchone()[0])

    def has_seen(self, place: str) -> bool:
        query = (
            "SELECT 1 FROM episodes WHERE place = :place"
            " UNION SELECT 1 FROM pruned_episodes WHERE place = :place"
        )
        return self._db.execute(query, {"place": place}).fetchone() is not None

    def save(self, episode: Episode) -> None:
        skill, record = episode.skill, episode.model_dump_json(exclude={"cost"})
        self._db.execute(
            "INSERT INTO episodes VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET"
            " place = excluded.place, skill = excluded.skill, version = excluded.version,"
            " started = excluded.started, state = excluded.state, record = excluded.record",
            (
                *(episode.id, episode.place, skill.name, skill.version),
                *(episode.started_at, episode.state, record),
            ),
        )

    def mark_dreamed(self, episode_ids: list[str], dream_id: str) -> None:
        with self.together():
            for episode in filter(None, map(self.episode, episode_ids)):
                episode.dream_ids.append(dream_id)
                self.save(episode)

    def belief(self, skill: str, version: str) -> Belief:
        """An empty one for a text that was never loaded."""
        query = "SELECT record FROM beliefs WHERE skill = ? AND version = ?"
        if row := self._db.execute(query, (skill, version)).fetchone():
            return Belief.model_validate_json(row["record"])
        return Belief(skill=skill, version=version)

    def beliefs(self, skills: Sequence[Found]) -> list[Belief]:
        """Of today's texts, and of skills that were loaded from somewhere that is not searched."""
        texts = dict.fromkeys((each.name, each.version) for each in skills if each.skill)
        names = {each.name for each in own_skills(skills)}
        rows = self._db.execute("SELECT skill FROM beliefs WHERE version = ''").fetchall()
        unlisted = [(row["skill"], "") for row in rows if row["skill"] not in names]
        return [self.belief(*text) for text in (*texts, *unlisted)]

    @contextmanager
    def revising(self, skill: str, version: str) -> Iterator[Belief]:
        """A belief to change, which is saved at the end. Never wait for a model inside."""
        with self.together():
            belief = self.belief(skill, version)
            yield belief
            row = (skill, version, belief.model_dump_json())
            self._db.execute("REPLACE INTO beliefs VALUES (?, ?, ?)", row)

    @contextmanager
    def together(self) -> Iterator[None]:
        """A transaction, or a part of the one that is open."""
        with nullcontext() if self._db.in_transaction else self.store.transaction():
            yield

    def latest_version(self, path: str) -> str | None:
        query = "SELECT version FROM skill_texts WHERE path = ? ORDER BY id DESC LIMIT 1"
        row = self._db.execute(query, (path,)).fetchone()
        return row["version"] if row else None

    def add_text(self, skill: SkillMeta, modified: float) -> None:
        """A file's first text also stands for the time before it was seen."""
        since = min(modified, time.time()) if self.latest_version(skill.path) else -math.inf
        self._db.execute(
            "INSERT INTO skill_texts (path, since, version, record) VALUES (?, ?, ?, ?)",
            (skill.path, since, skill.version, skill.model_dump_json()),
        )

    def text_at(self, path: str, at: float) -> SkillMeta | None:
        row = self._db.execute(
            "SELECT record FROM skill_texts WHERE path = ? AND since <= ? ORDER BY id DESC LIMIT 1",
            (path, at),
        ).fetchone()
        return SkillMeta.model_validate_json(row["record"]) if row else None

    def prune(self) -> None:
        """Beliefs keep what the pruned episodes showed."""
        old = (
            "FROM episodes WHERE started < ? OR rowid IN"
            " (SELECT rowid FROM episodes ORDER BY started DESC, rowid DESC LIMIT -1 OFFSET ?)"
        )
        limits = (time.time() - KEPT_DAYS * DAY, KEPT_EPISODES)
        with self.together():
            self._db.execute(f"INSERT OR IGNORE INTO pruned_episodes SELECT place {old}", limits)
            self._db.execute(f"DELETE {old}", limits)
