"""What a probe that has run leaves behind: its result, its trials and its stored verdicts."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from harness.masking import Masker
from harness.probing.contest import Contest
from harness.probing.held_out import explain, gate_for_proposals
from harness.probing.identity import measurement_digest
from harness.probing.lineup import Entrant
from harness.probing.outline import outline_change, outline_run, unchanged
from harness.probing.reach import touched_trials
from harness.probing.run_folder import make_folder
from harness.probing.summary import summarise
from harness.reports.folder import write_run
from harness.reports.result import CallCounts, CandidateResult, ProbeResult, Spent, TrialCounts
from harness.store.runs import OTHER_TASKS, StoredVerdict
from harness.store.trial import BASELINE, Trial
from harness.trials.rounds import Rounds

if TYPE_CHECKING:
    from harness.probing.probe import Probe


def conclude(probe: Probe) -> ProbeResult:
    result = probe.result
    outline_run(result, probe.lineup, probe.project.settings)
    result.command = probe.options.command
    result.suites = list(dict.fromkeys(task.suite.name for task in probe.measurement.tasks))
    result.tasks = len(probe.tasks)
    result.pairwise = any(task.suite.pairwise for task in probe.tasks)
    result.candidates = [_verdict(probe, entrant) for entrant in probe.lineup.entrants]
    result.trials = TrialCounts(planned=probe.planned)
    if probe.proposals:
        result.warnings.append(explain(probe.proposals, probe.tasks, probe.measurement.tasks))
        if len(probe.proposals) == len(probe.lineup.entrants):
            result.gate = gate_for_proposals(result.gate)
    result.spent = Spent(usd=0, seconds=time.time() - result.started.timestamp())
    if probe.rounds:
        _count(result, probe.rounds)
    return Masker(probe.rounds.bench.gateway.secrets if probe.rounds else ()).model(result)


def _count(result: ProbeResult, rounds: Rounds) -> None:
    spent = rounds.bench.gateway.spent
    result.trials.reused = sum(each.reused for each in rounds.played)
    result.trials.run = len(rounds.played) - result.trials.reused
    result.trials.lost = sum(each.outcome.score is None for each in rounds.played)
    result.model_calls = CallCounts(paid=spent.paid_calls, replayed=spent.replayed_calls)
    result.spent.usd, result.spent.tokens = spent.usd, spent.tokens
    result.warnings += rounds.bench.executor.warnings


def _verdict(probe: Probe, entrant: Entrant) -> CandidateResult:
    contest = probe.contests.get(entrant.arm.name)
    if contest:
        result = summarise(contest)
    else:
        result = unchanged(entrant, passed=probe.options.unchanged_passes)
    outline_change(result, entrant)
    if contest and contest.pairs and probe.rounds:
        bench = probe.rounds.bench
        players = bench.players[BASELINE], bench.players[contest.name]
        if entrant.changes:
            result.touched = touched_trials(entrant, *players, contest.pairs)
        if result.touched == 0:
            result.reason += " No request to the model held the changed part."
        if result.verdict == "improved":
            result.warnings += bench.runner.scorer.warnings(_lengths(contest))
        earlier = probe.runs.verdicts(result.digest, probe.lineup.baseline.digest)
        result.earlier_attempts = len({v.draw for v in earlier} - {None, _draw(contest)})
    return result


def played_trials(probe: Probe) -> Iterator[Trial]:
    """In the planned order, read back one at a time."""
    if not probe.rounds:
        return
    order = {arm.name: number for number, arm in enumerate(probe.lineup.arms)}
    for played in sorted(probe.rounds.played, key=lambda p: (p.position, order[p.arm])):
        trial = probe.rounds.store.get(played.outcome.id)
        trial.arm, trial.reused = played.arm, played.reused
        yield trial


def publish(probe: Probe, result: ProbeResult) -> None:
    """Write the report, and store the verdicts as the evidence on which a change is adopted."""
    write_run(make_folder(probe.project.root, result), result, played_trials(probe))
    measurement = OTHER_TASKS
    if probe.own_suites:
        measurement = measurement_digest(probe.tasks, probe.project.settings)
    verdicts = [
        StoredVerdict(
            run=result.run,
            name=each.name,
            candidate=each.digest,
            baseline=result.baseline_digest,
            measurement=measurement,
            draw=_draw(probe.contests[each.name]),
            result=each.model_dump_json(),
        )
        for each in result.candidates
        if each.name in probe.contests
    ]
    used = [each.outcome.id for each in probe.rounds.played] if probe.rounds else []
    probe.runs.end(result.run, verdicts, used, complete=probe.stopped is None)


def _draw(contest: Contest) -> float | None:
    return next((pair.candidate.ran for pair in contest.pairs if not pair.lost), None)


def _lengths(contest: Contest) -> list[tuple[float, int, int]]:
    return [
        (new.score - old.score, old.output_length, new.output_length)
        for old, new in ((pair.baseline, pair.candidate) for pair in contest.pairs)
        if old.score is not None and new.score is not None
    ]
