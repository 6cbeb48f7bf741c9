"""Which parts of a harness earn their tokens: probe the harness without each, all at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from harness.changes.removals import named_parts, removals
from harness.config.probe import GateSettings
from harness.errors import UserError
from harness.probing.options import Options
from harness.probing.probe import run_probe
from harness.probing.project import Project
from harness.reports.result import CandidateResult, ProbeResult
from harness.stats.sizing import why_hopeless
from harness.store.trial import BASELINE

Finding = Literal["needed", "can go", "cannot tell"]


@dataclass(frozen=True)
class Part:
    name: str
    finding: Finding
    delta: float | None
    """The score without the part, less the score with it."""
    interval: tuple[float, float] | None
    tokens_saved: float | None
    """Per trial."""
    reason: str


@dataclass(frozen=True)
class Ablation:
    parts: list[Part]
    notes: list[str]
    result: ProbeResult


async def ablate(project: Project, commit: str, only: Sequence[str], options: Options) -> Ablation:
    """`only` keeps the parts whose names contain one of its words."""
    baseline = project.resolver().resolve(BASELINE, commit)
    parts = named_parts(project.repo, baseline)
    names = [name for name in parts if not only or any(w.lower() in name.lower() for w in only)]
    chosen = removals(project.repo, commit, {name: parts[name] for name in names})
    if not chosen:
        if not parts:
            raise UserError("There is nothing to remove: the harness has no prompt row or skill.")
        raise UserError(f"There is nothing to remove. The harness's parts are {'; '.join(parts)}.")
    gate, notes = _gate(project, len(chosen))
    result = await run_probe(project.with_settings(gate=gate), commit, chosen, options)
    found = [_part(candidate) for candidate in result.candidates]
    if sum(part.finding == "can go" for part in found) > 1:
        notes.append(
            "Each part was removed alone. Probe the removal of several before you keep it."
        )
    return Ablation(found, notes, result)


def _gate(project: Project, parts: int) -> tuple[GateSettings, list[str]]:
    """A part can go when the score holds without it. A small suite can only show it is needed."""
    holds = {"require": "no-regression", "objective": "score", "limits": {}}
    gate = project.settings.gate.model_copy(update=holds)
    if why_hopeless(len(project.measurement().tasks), project.settings.repeats, gate, parts):
        note = "The suite is too small to show that a part can go. Add tasks, or widen the margin."
        return gate.model_copy(update={"require": "no-harm"}), [note]
    return gate, []


def _part(result: CandidateResult) -> Part:
    finding: Finding = "cannot tell"
    reason = result.reason
    if result.verdict == "regressed" or result.broke_guarded:
        finding = "needed"
    elif result.touched == 0:
        reason = "No trial met it."
    elif result.verdict in ("improved", "non-inferior"):
        finding = "can go"
    old, new = result.baseline.tokens, result.candidate.tokens
    saved = None if old is None or new is None else old - new
    return Part(result.name, finding, result.delta, result.interval, saved, reason)
