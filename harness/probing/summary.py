"""From a decided contest to the candidate's part of result.json."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from harness.probing.contest import Contest
from harness.reports import figures
from harness.reports.result import ArmSummary, CandidateResult, TagSummary, TaskChange
from harness.trials.rounds import Outcome, Pair


def summarise(contest: Contest) -> CandidateResult:
    decision = contest.decision
    assert decision
    scored = [pair for pair in contest.pairs if not pair.lost]
    tasks = _by_task(scored) | _by_task(pair for pair in contest.guarded if not pair.lost)
    changes = sorted(map(_change, tasks.values()), key=lambda c: -abs(c.candidate - c.baseline))
    result = CandidateResult(
        **vars(decision),
        name=contest.name,
        baseline=_arm([p.baseline for p in scored], [p.baseline for p in contest.pairs]),
        candidate=_arm([p.candidate for p in scored], [p.candidate for p in contest.pairs]),
        fixed=[change for change in changes if change.candidate > change.baseline],
        broken=[change for change in changes if change.candidate < change.baseline],
        tags=_by_tag(scored),
        warnings=_troubles(contest.pairs),
    )
    if result.baseline.score == result.candidate.score == 0 and not result.warnings:
        result.warnings.append(
            "No trial passed in either arm, so even harm would not show. A check may be "
            "broken: report.html says why each trial failed."
        )
    _hold_to_guarded_tasks(result, contest)
    return result


def _by_task(pairs: Iterable[Pair]) -> dict[str, list[Pair]]:
    tasks = defaultdict(list)
    for pair in pairs:
        tasks[pair.task].append(pair)
    return tasks


def _change(pairs: Sequence[Pair]) -> TaskChange:
    return TaskChange(
        task=pairs[0].task,
        baseline=fmean([pair.baseline.score or 0 for pair in pairs]),
        candidate=fmean([pair.candidate.score or 0 for pair in pairs]),
    )


def _by_tag(pairs: Sequence[Pair]) -> list[TagSummary]:
    tagged = defaultdict(list)
    for repeats in _by_task(pair for pair in pairs if pair.tags).values():
        for tag in repeats[0].tags:
            tagged[tag].append(_change(repeats))
    return [
        TagSummary(
            tag=tag,
            tasks=len(changes),
            baseline=fmean([change.baseline for change in changes]),
            candidate=fmean([change.candidate for change in changes]),
        )
        for tag, changes in sorted(tagged.items())
    ]


def _arm(scored: Sequence[Outcome], everything: Sequence[Outcome]) -> ArmSummary:
    summary = ArmSummary(
        trials=len(scored),
        failed=sum(outcome.status != "finished" for outcome in scored),
        lost=sum(outcome.score is None for outcome in everything),
    )
    for field in ("score", "tokens", "cost", "seconds"):
        values = [value for outcome in scored if (value := getattr(outcome, field)) is not None]
        if values:
            setattr(summary, field, fmean(values))
        if 0 < len(values) < len(scored):
            summary.known[field] = len(values)
    return summary


def _troubles(pairs: Sequence[Pair]) -> list[str]:
    """A cause for each kind of trial that did not finish."""
    warnings = []
    for arm in ("baseline", "candidate"):
        outcomes: list[Outcome] = [getattr(pair, arm) for pair in pairs]
        lost = [each for each in outcomes if each.score is None]
        failed = [each for each in outcomes if each.score is not None and each.error]
        for group, fate in ((failed, "failed, and scored 0"), (lost, "were lost")):
            if group:
                cause = f" The first said: {group[0].error}" if group[0].error else ""
                warnings.append(f"{len(group)} of the {arm}'s {len(pairs)} trials {fate}.{cause}")
    return warnings


def _hold_to_guarded_tasks(result: CandidateResult, contest: Contest) -> None:
    """A task that must not break is broken when its worst trial is below the baseline's worst."""
    if not result.passed:
        return
    scored = [pair for pair in contest.guarded if not pair.lost]
    broken = [
        task
        for task, pairs in _by_task(scored).items()
        if min(p.candidate.score or 0 for p in pairs) < min(p.baseline.score or 0 for p in pairs)
    ]
    if broken:
        result.verdict, result.passed, result.broke_guarded = "no-improvement", False, broken
        result.reason = f"It broke {figures.some(broken)}, which must not break."
        result.broken.sort(key=lambda change: change.task not in broken)
    elif len(scored) < contest.guards_planned:
        result.verdict, result.passed = "inconclusive", False
        result.reason = "Some tasks that must not break could not be measured. Run again."
