"""What a result says before any trial: the baseline, the settings, and what each candidate changes.

It needs no statistics and no runner, so a gate on unrelated files never imports them.
"""

from harness.config.probe import ProbeSettings
from harness.probing.lineup import Entrant, Lineup
from harness.reports import figures
from harness.reports.result import CandidateResult, ProbeResult


def outline_run(result: ProbeResult, lineup: Lineup, settings: ProbeSettings) -> None:
    baseline = lineup.baseline
    agent = baseline.settings.agent
    result.baseline, result.baseline_digest = lineup.commit, baseline.digest
    result.agent = ", ".join(filter(None, [agent.kind, agent.model]))
    result.repeats, result.gate = settings.repeats, settings.gate
    result.warnings = [f"No arm has this skill. {p}" for p in baseline.unreadable_skills]


def outline_change(result: CandidateResult, entrant: Entrant) -> None:
    result.title, result.description = entrant.candidate.title, entrant.candidate.description
    result.digest = entrant.arm.digest
    result.changes, result.left_out = entrant.changes, entrant.left_out


def unchanged(entrant: Entrant, *, passed: bool) -> CandidateResult:
    reason = "The harness's files equal the baseline's."
    if not entrant.paths and not passed:
        reason += " To probe a change that is committed here, name an earlier commit as --baseline."
    if entrant.paths:
        reason += f" The edits to {figures.some(entrant.paths)} do not reach the agent."
    return CandidateResult(name=entrant.arm.name, verdict="unchanged", passed=passed, reason=reason)
