"""The cases of a dream, and the pack in which the dreamer reads them."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from harness.config.skills import SkillsSettings
from harness.masking import Masker
from harness.models.ask import fenced
from harness.skills.belief import Belief
from harness.skills.catalogue import Found
from harness.skills.episode import Episode
from harness.skills.records import Records
from harness.skills.text import first_lines, head_and_tail, line, sharing
from harness.store.spending import DAY

WINDOW_DAYS = 7
MOST_SKILLS, MOST_CASES = 3, 6
PACK_CHARS, CASES_CHARS, LEARNED_CHARS = 16_000, 9000, 1500
FENCE_CHARS = 200


@dataclass(frozen=True)
class Patient:
    found: Found
    cases: list[Episode]
    """The newest first."""


def find_patients(records: Records, catalogue: Sequence[Found], threshold: float) -> list[Patient]:
    """By their newest case. A skill is not blamed for a text that it no longer has."""
    patients: dict[str, Patient] = {}
    by_text = defaultdict(list)
    for each in (each for each in catalogue if each.skill):
        by_text[each.name, each.version].append(each)
    for episode in records.episodes(state="judged", since=time.time() - WINDOW_DAYS * DAY):
        loaded = episode.skill
        same = by_text[loaded.name, loaded.version]
        found = min(same, key=lambda each: str(each.path) != loaded.path, default=None)
        if found and not episode.dream_ids and _went_wrong(episode, threshold):
            cases = patients.setdefault(str(found.path), Patient(found, [])).cases
            cases += [episode] if len(cases) < MOST_CASES else []
    return list(patients.values())[:MOST_SKILLS]


def is_busy(records: Records, skill: str, settings: SkillsSettings) -> bool:
    since = time.time() - settings.observe.max_turn_extension_ms / 1000
    return bool(records.episodes(skill=skill, state="recording", since=since, limit=1))


def shows_gap(episode: Episode) -> bool:
    found = episode.judgement
    return bool(found and (found.capability_gap.present or found.verdict == "misapplied"))


def pack(patient: Patient, belief: Belief, file: str, masker: Masker) -> str:
    found, masked, room = patient.found, masker.text, CASES_CHARS // len(patient.cases) - 2
    about = [
        f"name: {line(found.name, 100)}",
        f"description: {line(masked(found.description), 1024)}",
        f"source: {found.root.source}",
        f"counts: {belief.counts.model_dump_json()}",
        *first_lines(belief.learned.lines(), LEARNED_CHARS),
    ]
    cases = "\n\n".join(_case(episode, room) for episode in patient.cases)
    first, last = fenced("skill", masked("\n".join(about))), fenced("cases", cases)
    left = PACK_CHARS - len(first) - len(last) - FENCE_CHARS
    return "\n".join([first, fenced("file", head_and_tail(masked(file), left)), last])[:PACK_CHARS]


def _went_wrong(episode: Episode, threshold: float) -> bool:
    found = episode.judgement
    if found is None:
        return False
    scored_low = found.score is not None and found.score < threshold
    return found.wasted_the_load or found.capability_gap.present or scored_low


def _case(episode: Episode, room: int) -> str:
    parts = {
        "request": episode.task.user_goal,
        "judgement": _brief(episode.judgement),
        "prediction": _brief(episode.prediction),
    }
    if trace := episode.trace:
        uses = (
            f"{u.name} {u.brief}{'' if u.ok else ' (failed)'}" for u in trace.tool_sequence[-10:]
        )
        parts["the agent said"] = " | ".join(trace.assistant_texts[-2:])
        parts["the user said"] = " | ".join(trace.user_messages[-2:])
        parts["tools"] = " | ".join(uses)
    heading = f"case {episode.id}\n"
    return heading + sharing(parts, room - len(heading), lambda k, v, n: line(f"{k}: {v}", n))


def _brief(reply: BaseModel | None) -> str:
    return reply.model_dump_json(exclude_defaults=True) if reply else ""
