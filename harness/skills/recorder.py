"""Making episodes from turns, and counting each of them once. No model is called here."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.config.skill import SKILL_FILE, Skill
from harness.digest import digest
from harness.masking import LogMasker
from harness.models.routes import Routes
from harness.probing.project import Project
from harness.skills.catalogue import Found, named
from harness.skills.episode import Episode, LoadCall, SkillMeta
from harness.skills.records import Records
from harness.skills.text import estimate_tokens, head_and_tail
from harness.skills.window import Conversation, excerpt, skill_asked_for, watch
from harness.transcripts.transcript import Step
from harness.transcripts.turn import Turn

BODY_EXCERPT = 5000
CLAUDE_CODE_RESULT = "Launching skill:"
"""Its body follows in a message that the log's reader leaves out."""


class Recorder:
    def __init__(self, project: Project, records: Records, skills: Sequence[Found]) -> None:
        self.records = records
        self.skills = skills
        self.limits = project.settings.skills.observe
        self.masker = LogMasker(Routes(project.settings.endpoints).keys)

    def describe(self, skill: Skill, source: str, provider: str) -> SkillMeta:
        return SkillMeta(
            name=skill.name,
            version=skill.version,
            description=excerpt(self.masker, skill.description, 1024),
            when_to_use=excerpt(self.masker, skill.when_to_use, 500),
            source=source,
            provider=provider,
            path=str(Path(skill.folder, SKILL_FILE)),
            body_chars=len(skill.body),
            body_tokens=estimate_tokens(skill.body),
            body_excerpt=head_and_tail(self.masker.text(skill.body), BODY_EXCERPT),
        )

    def note_texts(self, skills: Sequence[Found]) -> None:
        with self.records.together():
            for each in skills:
                if each.skill and self.records.latest_version(str(each.path)) != each.version:
                    meta = self.describe(each.skill, each.root.source, each.root.provider)
                    self.records.add_text(meta, each.modified)

    def loaded(self, name: str, host: str | None, at: float, shown: str = "") -> SkillMeta:
        """The skill as it was at that time. Of one that is not here, only what the log shows."""
        if found := named(self.skills, name, host):
            self.note_texts([found])
            if meta := self.records.text_at(str(found.path), at):
                return meta
        body = "" if shown.startswith(CLAUDE_CODE_RESULT) else shown
        skill = Skill(excerpt(self.masker, name, 128), "", body, "", "", ())
        return self.describe(skill, "unknown", "").model_copy(update={"version": "", "path": ""})

    def loads_in(self, turn: Turn, said: Conversation, log: Path) -> Iterator[Episode]:
        """The loads that are news. One whose window is still open has the state `recording`."""
        host = turn.position.format.removesuffix("-stream")
        for index, step in enumerate(turn.steps):
            if name := skill_asked_for(step):
                which = turn.id or [turn.session, turn.number, turn.prompt]
                place = digest(which, index, name, step.at)
                is_mistaken = step.failure and not named(self.skills, name)
                if not (is_mistaken or self.records.has_seen(place)):
                    at = min(step.at.timestamp() if step.at else log.stat().st_mtime, time.time())
                    meta = self.loaded(name, host, at, step.text)
                    episode = self.episode(place, meta, at, turn.steps[index:], turn.finished)
                    episode.session, episode.log = self.masker.text(turn.session), str(log)
                    episode.turn, episode.step = turn.number, index
                    episode.task = said.context(self.masker, turn.cwd)
                    yield episode
            said.hear(step)

    def episode(
        self, place: str, skill: SkillMeta, at: float, steps: Sequence[Step], finished: bool = True
    ) -> Episode:
        """`steps` start with the load."""
        load, episode = steps[0], Episode(id=place[:16], place=place, skill=skill, started_at=at)
        episode.call = LoadCall(is_error=bool(load.failure), content_chars=len(load.text))
        trace, episode.truncated = watch(load, steps[1:], self.limits, self.masker)
        episode.trace, episode.ended_at = trace, at + (trace.observed_ms or 0) / 1000
        if load.failure:
            episode.state = "failed"
        elif finished or trace.turn_end == "timeout":
            episode.state = "observed"
        elif self.is_overdue(episode):
            # A turn that has gone silent is either inside a long tool call, or its host has died.
            is_waiting = len(steps) > 1 and steps[-1].kind == "tool" and not steps[-1].text
            episode.state, trace.turn_end = "observed" if is_waiting else "failed", "timeout"
        return episode

    def is_overdue(self, episode: Episode) -> bool:
        return time.time() - episode.started_at > self.limits.max_turn_extension_ms / 1000

    def close(self, episode: Episode, live_id: str | None = None) -> Episode | None:
        """Count a load. `live_id` names the episode that its hook opened. None if it is no news."""
        with self.records.together():
            if episode.place and self.records.has_seen(episode.place):
                return None
            if live_id:
                live = self.records.episode(live_id)
                if not live or live.state != "recording":
                    return None
                own = ["id", "call_id", "prediction", "predicting", "sampled"]
                own += ["skill"] if live.skill.has_text else []  # Else the log may show it.
                episode = episode.model_copy(update={key: getattr(live, key) for key in own})
            self.records.save(episode)
            with self.records.revising(episode.skill.name, episode.skill.version) as belief:
                belief.add_load(episode)
        return episode
