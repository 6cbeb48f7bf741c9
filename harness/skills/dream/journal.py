"""The dream journal: each dream with its edits."""

from collections import Counter

from pydantic import BaseModel

from harness.probing.project import Project
from harness.skills.dream.landing import follow_history
from harness.skills.dream.record import Dream, Dreams
from harness.skills.edits.records import Edit, Edits
from harness.skills.text import line
from harness.store.database import STORE_FOLDER


class Entry(BaseModel):
    dream: Dream
    edits: list[Edit]


def read_journal(project: Project, limit: int = 20, offset: int = 0) -> list[Entry]:
    """The newest first."""
    if not (project.root / STORE_FOLDER).is_dir():
        return []
    with project.store() as store:
        follow_history(project, store)
        dreams = Dreams(store).latest(limit, offset)
        return [Entry(dream=each, edits=Edits(store).of_dream(each.id)) for each in dreams]


def summary(dream: Dream) -> str:
    counts = Counter(each.status for each in dream.skills)
    done = ", ".join(f"{counts[name]} {name}" for name in ("applied", "suggested", "rejected"))
    cases = "" if dream.status == "skipped" else f" Cases: {dream.cases}. Skills: {done}."
    return f"Dream {dream.id}: {dream.status}.{cases} {line(dream.error or '', 400)}".strip()


def describe(project: Project, dream: Dream) -> str:
    edits: dict[str, Edit] = {}
    if any(each.edit_ids for each in dream.skills):
        with project.store() as store:
            edits = {each.id: each for each in Edits(store).of_dream(dream.id)}
    lines = [summary(dream)]
    for repair in dream.skills:
        diagnosis = repair.proposal.diagnosis if repair.proposal else ""
        lines += ["", f"{line(repair.skill, 64)}: {repair.status}. {diagnosis}".strip()]
        lines += [f"  {line(reason, 400)}" for reason in repair.reasons]
        for edit in (edits[edit_id] for edit_id in repair.edit_ids):
            changed = [text for text in edit.diff.splitlines()[2:] if text.startswith(("+", "-"))]
            lines += [f"  {announcement(edit)}", *(f"    {text}" for text in changed)]
    return "\n".join(lines)


def announcement(edit: Edit) -> str:
    next_step = {
        "suggested": f"Probe and keep it: harness skills adopt {edit.id}",
        "applied": f"Undo: harness skills revert {edit.id}",
        "conflict": edit.reasons[-1] if edit.reasons else "",
    }
    what = f"Edit {edit.id}, to the {edit.kind} of {line(edit.skill, 64)}"
    return f"{what}: {edit.status}. {next_step.get(edit.status, '')}".strip()
