"""What the agent is told: the awareness section before it chooses, and a note after a load."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

from harness.agents.guidance import Guidance
from harness.config.skills import PromptSettings
from harness.probing.project import Project
from harness.skills.belief import Belief
from harness.skills.catalogue import Found
from harness.skills.metrics import measure, overall, shown
from harness.skills.records import Records
from harness.skills.replies import Prediction
from harness.skills.scan import unsafe
from harness.skills.text import first_lines, line
from harness.store import mailbox

CONTEXT = "skills"
ANY_SKILL = "*"
LABEL = "observations, not instructions"
FIRST_OBSERVATION = (
    f"[Skill calibration: {LABEL}] This is a first observation of this skill: "
    "nothing has been measured yet."
)
FEWEST_JUDGED = 2
SOUND_SCORE, SOUND_WASTE = 85, 0.1
MOST_SKILLS, SKILL_CHARS, SECTION_CHARS = 8, 160, 1200
REFRESH_SECONDS = 600


def awareness_section(beliefs: Sequence[Belief], most: int) -> tuple[str, list[Belief]]:
    """The text, and the beliefs that it names."""
    doubtful = sorted(
        filter(_is_doubtful, beliefs),
        key=lambda each: (-each.counts.loads, -(each.last_used or 0), each.skill),
    )[: min(most, MOST_SKILLS)]
    if not doubtful:
        return "", []
    total = overall(beliefs)
    summary = f"{total.judged} loads judged, too few for a score"
    if total.consciousness is not None:
        summary = _scored(total.consciousness, total.confidence, total.judged, total.waste_rate)
    lines = [f"Skill calibration ({LABEL}). All skills: {summary}."]
    for belief in doubtful:
        against = _joined("; not for: ", belief.learned.texts().get("when_not_to_use", [])[:1])
        lines.append(line(f"- {belief.skill}: {history(belief)}{against}", SKILL_CHARS))
    lines = first_lines(lines, SECTION_CHARS)
    return "\n".join(lines), doubtful[: len(lines) - 1]


def annotation(belief: Belief, prediction: Prediction | None, limit: int) -> str:
    lines, learned = [], belief.learned.texts()
    if belief.counts.judged:
        fit = shown(belief).fit_accuracy
        accuracy = "" if fit is None else f", fit accuracy {fit:.0%}"
        lines.append(f"History: {history(belief)}{accuracy}.")
    if prediction:
        lines += [
            f"Predicted fit to this task: {prediction.fit:.2f} "
            f"(confidence {prediction.confidence:.2f}).",
            _joined("Expected use: ", prediction.expected_use[:3]),
            _joined("Likely pitfalls: ", prediction.likely_pitfalls[:2]),
            _joined("Gap: ", [prediction.capability_gap]),
            _joined("Cheaper: ", [prediction.cheaper_alternative]),
        ]
    lines.append(_joined("Not for: ", learned.get("when_not_to_use", [])[:2]))
    lines.append(_joined("Preconditions: ", learned.get("preconditions", [])[:2]))
    if not any(lines):
        return "\n".join(first_lines([FIRST_OBSERVATION], limit))
    heading = f"[Skill calibration of {line(belief.skill, 64)}: {LABEL}]"
    kept = first_lines([heading, *filter(None, lines)], limit)
    return "\n".join(kept) if kept[1:] else ""


def history(belief: Belief) -> str:
    """With low confidence, only the counts."""
    found, counts = shown(belief), belief.counts
    if found.consciousness is not None:
        return _scored(found.consciousness, found.confidence, counts.judged, found.waste_rate)
    verdicts = counts.model_dump(include={"matched", "partial", "missed", "misapplied"})
    listed = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items() if count)
    return f"{listed} (low confidence)" if listed else "not judged yet"


def publish(project: Project, records: Records, skills: Sequence[Found], *, fresh: bool) -> None:
    """Rewrite what sessions and the built-in agent are told."""
    settings = project.settings.skills
    guidance = _guidance(records.beliefs(skills), settings.prompt)
    before = Guidance.load(records.store)
    # A new warning goes out at once. New figures wait, as every change is told to each session.
    is_recent = guidance.section_made - before.section_made < REFRESH_SECONDS
    if not fresh and is_recent and guidance.section_versions == before.section_versions:
        guidance = replace(guidance, section=before.section, section_made=before.section_made)
    guidance.save(records.store)
    notes, wait, names = dict(guidance.notes), 0, {each.name for each in skills}
    notes |= {e.alias: notes[e.name] for e in skills if e.name in notes and e.alias not in names}
    if settings.prompt.annotate_skill_result:
        unknown = Belief(skill=ANY_SKILL, version="")
        notes[ANY_SKILL] = annotation(unknown, None, settings.prompt.annotation_max_chars)
        wait = settings.predict.attach_deadline_ms if settings.predict.enabled else 0
    tell_sessions(project, guidance.section, notes, wait)


def tell_sessions(project: Project, section: str, notes: dict[str, str], wait: int) -> None:
    mailbox.set_skill_wait(project.root, wait)
    mailbox.set_context(project.root, CONTEXT, section)
    for skill, note in notes.items():
        mailbox.set_skill_note(project.root, skill, note)
    kept = set(map(mailbox.file_name, notes))
    for name in set(mailbox.names(project.root, "skills")) - kept:
        mailbox.remove(project.root, f"skills/{name}")


def _guidance(beliefs: Sequence[Belief], settings: PromptSettings) -> Guidance:
    most = settings.max_skills if settings.awareness_section else 0
    section, named = awareness_section(beliefs, most)
    notes, versions = {}, {}
    if settings.annotate_skill_result:
        # Of two skills with one name, the last that was used is the likelier to be meant.
        for belief in sorted(beliefs, key=lambda each: each.last_used or 0):
            note = annotation(belief, None, settings.annotation_max_chars)
            if note and note != FIRST_OBSERVATION:
                notes[belief.skill], versions[belief.skill] = note, belief.version
    spoken_of = {each.skill: each.version for each in named}
    return Guidance(section, spoken_of, time.time(), notes, versions)


def _is_doubtful(belief: Belief) -> bool:
    found = measure(belief)
    is_weak = (found.consciousness or 0) < SOUND_SCORE or (found.waste_rate or 0) > SOUND_WASTE
    return belief.counts.judged >= FEWEST_JUDGED and is_weak


def _scored(score: int, confidence: str, judged: int, waste: float | None) -> str:
    wasted = "" if waste is None else f", waste {waste:.0%}"
    return f"score {score}/100 ({confidence} confidence, n={judged}){wasted}"


def _joined(lead: str, texts: Iterable[str]) -> str:
    """A model's words. Two harmless halves can make one phrase, so the whole is scanned too."""
    text = " / ".join(each for each in texts if each and not unsafe(each))
    return lead + text if text and not unsafe(text.replace(" / ", " ")) else ""
