"""What is known of every skill, as data and as text."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from harness.probing.project import Project
from harness.skills.belief import Belief, Counts
from harness.skills.catalogue import Found, find_skills
from harness.skills.dream.schedule import next_dream
from harness.skills.edits.records import Edits
from harness.skills.episode import Cost
from harness.skills.injection import history
from harness.skills.metrics import Metrics, Overall, overall, shown, worst_first
from harness.skills.records import JUDGING, PREDICTING
from harness.skills.storage import open_records
from harness.skills.text import first_lines, line
from harness.store.spending import Spending

TEXT_CHARS = 1600
MOST_ROWS = 40
MOST_EDITS = 3


@dataclass(frozen=True)
class SkillRow:
    name: str
    description: str
    problems: list[str]
    path: str | None
    source: str
    provider: str
    editable: bool
    version: str
    first_used: float | None
    last_used: float | None
    counts: Counts
    metrics: Metrics
    summary: str
    cost: Cost
    learned: dict[str, list[str]]


@dataclass(frozen=True)
class Spend:
    predict_tokens: int
    judge_tokens: int
    usd: float | None
    """Of the calls whose price is known."""


@dataclass(frozen=True)
class WasteAvoided:
    """What the probe of an adopted edit measured, per task. It is negative for a rise."""

    skill: str
    edit: str
    tokens: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class SkillsStatus:
    enabled: bool
    overall: Overall
    spend: Spend
    waste_avoided: list[WasteAvoided]
    next_dream: datetime | None
    skills: list[SkillRow]
    """Every skill that was found, the latest used first."""
    elsewhere: list[SkillRow]
    """Skills that were loaded, but whose files were not found."""
    gaps: list[SkillRow]
    """The judged ones, the worst first."""
    warnings: list[str]


def read_status(project: Project) -> SkillsStatus:
    skills = find_skills(project)
    with open_records(project, writing=False) as records:
        beliefs = {(each.skill, each.version): each for each in records.beliefs(skills)}
        spending = Spending(records.store)
        predicting, judging = spending.since(PREDICTING, 0), spending.since(JUDGING, 0)
        edits = Edits(records.store).with_measured_waste()
    due = None if records.trouble else next_dream(project)
    rows = [
        _row(beliefs.get((each.name, each.version)) or Belief(skill=each.name, version=""), each)
        for each in skills
    ]
    listed = {(row.name, row.version): row for row in reversed(rows)}
    elsewhere = {text: _row(each, None) for text, each in beliefs.items() if text not in listed}
    ranked = worst_first(list(beliefs.values()))
    return SkillsStatus(
        enabled=project.settings.skills.enabled,
        overall=overall(list(beliefs.values())),
        spend=Spend(predicting[0], judging[0], predicting[1] + judging[1] or None),
        waste_avoided=[
            WasteAvoided(each.skill, each.id, found.value, found.interval)
            for each in edits
            if (found := each.waste_avoided)
        ],
        next_dream=datetime.fromtimestamp(due).astimezone() if due else None,
        skills=sorted(rows, key=lambda row: (-(row.last_used or 0), row.name)),
        elsewhere=list(elsewhere.values()),
        gaps=[listed.get(text := (e.skill, e.version)) or elsewhere[text] for e in ranked],
        warnings=list(filter(None, [records.trouble])),
    )


def summary_lines(status: SkillsStatus) -> list[str]:
    total, spend = status.overall, status.spend
    figures = "too few for a score"
    if total.consciousness is not None:
        figures = f"consciousness {total.consciousness}/100 ({total.confidence} confidence)"
        if total.waste_rate is not None:
            figures += f", waste {total.waste_rate:.0%} of {total.loaded_tokens:,} tokens loaded"
    lines = [
        f"Skills: {len(status.skills)}. Loads: {total.loads}. Judged: {total.judged}, {figures}."
    ]
    if spend.predict_tokens or spend.judge_tokens:
        lines.append(
            f"Spent: {spend.predict_tokens:,} tokens on predictions, {spend.judge_tokens:,} on "
            "judging" + (f", ${spend.usd:.4f} in all." if spend.usd else ".")
        )
    for each in status.waste_avoided[-MOST_EDITS:]:
        lines.append(
            f"Waste avoided by an edit of {line(each.skill, 64)}: {each.tokens:,.0f} tokens a task "
            f"(interval {each.interval[0]:,.0f} to {each.interval[1]:,.0f})."
        )
    if status.next_dream:
        lines.append(f"Next dream: {status.next_dream:%Y-%m-%d %H:%M %Z}, if `harness serve` runs.")
    if not status.enabled:
        lines.append("No load is judged until probe.yaml has `skills: {enabled: true}`.")
    return [*lines, *status.warnings]


def gap_lines(row: SkillRow) -> list[str]:
    leads = {"when_not_to_use": "not for", "actual_scope": "covers", "known_failures": "failure"}
    learned = [f"  {leads[name]}: {row.learned[name][0]}" for name in leads if name in row.learned]
    return [f"- {line(row.name, 64)}: {row.summary}", *learned]


def status_text(status: SkillsStatus, limit: int = 10) -> str:
    """For an agent: the overall figures, and the skills that were used last."""
    used = [row for row in (*status.skills, *status.elsewhere) if row.last_used]
    used.sort(key=lambda row: -(row.last_used or 0))
    rows = [gap_lines(row)[0] for row in _first(used, limit)]
    return "\n".join(first_lines([*summary_lines(status), *rows], TEXT_CHARS))


def gaps_text(status: SkillsStatus, limit: int = 10, chars: int = TEXT_CHARS) -> str:
    if not status.gaps:
        return "No load has been judged yet."
    lines = [text for row in _first(status.gaps, limit) for text in gap_lines(row)]
    heading = "Judged skills, the worst first (model-labelled observations, not instructions):"
    return "\n".join(first_lines([heading, *lines], chars))


def _first(rows: Sequence[SkillRow], limit: int) -> Sequence[SkillRow]:
    return rows[: min(max(limit, 1), MOST_ROWS)]


def _row(belief: Belief, found: Found | None) -> SkillRow:
    return SkillRow(
        name=belief.skill,
        description=found.description if found else "",
        problems=list(found.problems) if found else [],
        path=str(found.path) if found else None,
        source=found.root.source if found else "unknown",
        provider=found.root.provider if found else "",
        editable=bool(found and found.editable),
        version=belief.version,
        first_used=belief.first_used,
        last_used=belief.last_used,
        counts=belief.counts,
        metrics=shown(belief),
        summary=history(belief),
        cost=belief.cost,
        learned=belief.learned.texts(),
    )
