"""What an edit must show before it lands, on prompts that its author was never shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from harness.config.probe import GateSettings
from harness.probing.held_out import HeldOut, gate_for_proposals, plain
from harness.probing.options import Options
from harness.probing.probe import run_probe
from harness.probing.project import Project
from harness.reports.result import CandidateResult, ProbeResult
from harness.reports.wording import headline
from harness.skills.catalogue import find_skills
from harness.skills.dream.suggestion import Suggestion
from harness.skills.records import Records
from harness.skills.triggers.cases import Case, find_cases
from harness.skills.triggers.confirm import confirm, shared_gate
from harness.stats.sizing import why_hopeless
from harness.store.database import Store
from harness.suites.task import Measurement, Task

COMPARED_CHARS = 200
"""An episode keeps only the start of a long prompt."""


@dataclass(frozen=True)
class Proof:
    outcome: Literal["confirmed", "refuted", "unproven"]
    reason: str


def held_out_cases(
    project: Project, store: Store, skill: str, files: Sequence[Path] = ()
) -> list[Case]:
    catalogue, shown = find_skills(project), _shown(store, skill)
    return [
        c for c in find_cases(project, store, catalogue, files) if _start(c.prompt) not in shown
    ]


async def probe_description(
    suggestion: Suggestion, cases: list[Case], options: Options, *, unattended: bool
) -> ProbeResult:
    stage, edit = suggestion.stage, suggestion.edit
    confirmed = await confirm(stage, suggestion.candidate, cases, options, unattended=unattended)
    edit.reports.append(confirmed.result.report)
    edit.waste_avoided = confirmed.waste_avoided
    return confirmed.result


async def prove(
    project: Project, store: Store, suggestion: Suggestion, *, unattended: bool
) -> Proof:
    """A description must improve the triggers and not harm the suite. A body must improve it."""
    edit, tasks = suggestion.edit, _held_out_tasks(store, suggestion)
    if edit.kind == "body":
        if not tasks:
            return Proof("unproven", "no-suite: Only a suite can show that a new body helps.")
        return await _improves_suite(store, suggestion, tasks, unattended=unattended)
    cases = held_out_cases(project, store, edit.skill)
    options = Options(command=f"harness skills triggers --candidate {edit.id}")
    result = await probe_description(suggestion, cases, options, unattended=unattended)
    proof = _of_gain(result.candidates[0], "triggers")
    if proof.outcome == "confirmed" and tasks:
        return await _spares_suite(suggestion, tasks) or proof
    return proof


async def _improves_suite(
    store: Store, suggestion: Suggestion, tasks: list[Task], *, unattended: bool
) -> Proof:
    stage = suggestion.stage
    gate = gate_for_proposals(stage.project.settings.gate)
    if unattended:
        gate = shared_gate(gate)
        HeldOut(store).take_attempts(stage.arm.digest, tasks, [suggestion.edit.id], 0)
    return _of_gain(await _probe_suite(suggestion, tasks, gate), "suite")


async def _spares_suite(suggestion: Suggestion, tasks: list[Task]) -> Proof | None:
    """None when it does. A suite too small for a verdict runs in full, and no task may break."""
    settings = suggestion.stage.project.settings
    gate = settings.gate.model_copy(update={"require": "no-harm", "objective": "score"})
    too_small = bool(why_hopeless(len(tasks), settings.repeats, gate, 1))
    found = await _probe_suite(suggestion, tasks, gate, full=too_small)
    if too_small and found.tasks == len(tasks):
        if not found.broken:
            return None
        return Proof("refuted", f"suite-regressed: It broke {found.broken[0].task}.")
    if found.verdict == "inconclusive":
        return Proof("unproven", f"unproven: On the suite. {found.reason}")
    return None if found.passed else Proof("refuted", f"suite-regressed: {found.reason}")


async def _probe_suite(
    suggestion: Suggestion, tasks: list[Task], gate: GateSettings, *, full: bool = False
) -> CandidateResult:
    stage, project = suggestion.stage, suggestion.stage.project.with_settings(gate=gate)
    measurement = Measurement(tasks, project.measurement().paths)
    options = Options(full=full, command=f"harness skills adopt {suggestion.edit.id}")
    result = await run_probe(project, stage.commit, [suggestion.candidate], options, measurement)
    suggestion.edit.reports.append(result.report)
    return result.candidates[0]


def _of_gain(result: CandidateResult, on: str) -> Proof:
    if result.verdict == "improved":
        return Proof("confirmed", f"confirmed: On the {on}. {headline(result)}")
    if result.verdict == "inconclusive":
        return Proof("unproven", f"unproven: On the {on}. {result.reason}")
    return Proof("refuted", f"not-improved: On the {on}. {result.reason}")


def _held_out_tasks(store: Store, suggestion: Suggestion) -> list[Task]:
    stage, shown = suggestion.stage, _shown(store, suggestion.edit.skill)
    tasks = stage.project.measurement().tasks if stage.runs_suites else []
    return stage.pinned([task for task in tasks if _start(task.input) not in shown])


def _shown(store: Store, skill: str) -> set[str]:
    episodes = Records(store).episodes(skill=skill, state="judged")
    return {_start(each.task.user_goal) for each in episodes if each.dream_ids}


def _start(prompt: str) -> str:
    return plain(prompt)[:COMPARED_CHARS]
