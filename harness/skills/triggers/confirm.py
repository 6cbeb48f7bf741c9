"""A probe of a candidate on trigger cases. Never loading is no way for a skill to win it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, stdev

from harness.changes.arm import Arm
from harness.changes.candidate import Candidate
from harness.config.probe import GateSettings
from harness.errors import UserError
from harness.probing.conclusion import conclude, played_trials, publish
from harness.probing.held_out import ATTEMPTS
from harness.probing.options import Options
from harness.probing.probe import open_probe
from harness.reports.result import CandidateResult, ProbeResult
from harness.scoring.judge.calibration import Estimate, Z
from harness.skills.text import estimate_tokens
from harness.skills.triggers.cases import Case, about, as_measurement
from harness.skills.triggers.stage import Stage
from harness.skills.triggers.tally import Choice, loaded_in, of_skill
from harness.store.trial import BASELINE

LEAST_ALPHA = 0.001
KEPT_HITS = 0.9
"""The share of its right loads that a skill must keep."""


class TooFewCases(UserError):
    """No probe on them could tell a better description from one that always, or never, loads."""


@dataclass(frozen=True)
class Confirmation:
    result: ProbeResult
    waste_avoided: Estimate | None
    """Tokens of wrongly loaded bodies, per trial. Negative for a rise."""


async def confirm(
    stage: Stage,
    candidate: Candidate,
    cases: Sequence[Case],
    options: Options,
    *,
    unattended: bool = False,
) -> Confirmation:
    """An `unattended` probe is one of the five attempts that share alpha on these cases."""
    before = stage.arm
    after = stage.project.resolver().resolve(candidate.name, candidate.tree)
    changed = [name for name, skill in before.skills.items() if after.skills.get(name) != skill]
    skills = changed or list(before.skills)
    cases = about(cases, stage, skills)
    _require_both_kinds(cases, skills)
    gain = {"require": "improvement", "objective": "score", "claim": "general", "limits": {}}
    gate = stage.project.settings.gate.model_copy(update=gain)
    project = stage.project.with_settings(gate=shared_gate(gate) if unattended else gate)
    measurement = as_measurement(cases, stage, skills)
    # Recall rests on every case, so there is no early stop. A trial is only one call.
    options = replace(options, full=True)
    async with open_probe(project, stage.commit, [candidate], options, measurement) as probe:
        if unattended:
            probe.held_out.take_attempts(
                before.digest, probe.tasks, [after.digest], probe.reuse_since
            )
        await probe.run()
        result = conclude(probe)
        loads = {
            (trial.task, trial.repeat, trial.arm): loaded_in(trial, before)
            for trial in played_trials(probe)
            if trial.score is not None
        }
        by_id, arms = {case.id: case for case in cases}, (BASELINE, candidate.name)
        pairs = sorted({key[:2] for key in loads if all((*key[:2], arm) in loads for arm in arms)})
        old, new = ([(by_id[pair[0]], loads[*pair, arm]) for pair in pairs] for arm in arms)
        for name in changed if pairs else ():
            _hold_to_recall(result.candidates[0], name, old, new)
        if labelled := sum(case.origin != "file" for case in cases):
            result.warnings.append(f"{labelled} of the {len(cases)} cases are model-labelled.")
        publish(probe, result)
    saved = [_waste(a, before) - _waste(b, before) for a, b in zip(old, new, strict=True)]
    return Confirmation(result, _mean(saved))


def shared_gate(gate: GateSettings) -> GateSettings:
    return gate.model_copy(update={"alpha": max(gate.alpha / ATTEMPTS, LEAST_ALPHA)})


def _require_both_kinds(cases: Sequence[Case], skills: Sequence[str]) -> None:
    if not {True, False} <= {case.should_load(name) for case in cases for name in skills}:
        raise TooFewCases(
            f"A probe needs prompts that should load {', '.join(skills[:3]) or 'a skill'} and "
            "prompts that should not. Add both kinds, or let a model write some with --generate."
        )


def _hold_to_recall(
    result: CandidateResult, skill: str, old: Sequence[Choice], new: Sequence[Choice]
) -> None:
    """Where most cases should not load a skill, never loading it would raise the score."""
    before, after = of_skill(skill, old), of_skill(skill, new)
    result.warnings.append(
        f"{skill}: right loads went from {before.hits} to {after.hits} of {after.should_load}, "
        f"and wrong loads from {before.wrong_loads} to {after.wrong_loads} "
        f"of {after.should_not_load}."
    )
    if result.passed and after.hits < max(1, KEPT_HITS * before.hits):
        result.verdict, result.passed = "no-improvement", False
        result.reason = f"The score rose, but {skill} now fails to load where it should."


def _waste(choice: Choice, arm: Arm) -> int:
    case, loaded = choice
    wrong = (name for name in loaded if name in arm.skills and case.should_load(name) is False)
    return sum(estimate_tokens(arm.skills[name].body) for name in wrong)


def _mean(values: Sequence[int]) -> Estimate | None:
    if len(values) < 2:
        return None
    mean, half = fmean(values), Z * stdev(values) / math.sqrt(len(values))
    return Estimate(value=mean, interval=(mean - half, mean + half))
