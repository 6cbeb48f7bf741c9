"""The probe's verdict and report, from results that were made elsewhere."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from harness.config.probe import GateSettings
from harness.errors import UserError
from harness.masking import Masker
from harness.outcomes.read import read_arms
from harness.probing.contest import Contest, measure
from harness.probing.run_folder import make_folder, new_result
from harness.probing.summary import summarise
from harness.reports import figures
from harness.reports.charts import warm_up
from harness.reports.folder import write_run
from harness.reports.result import CandidateResult, ProbeResult, TrialCounts
from harness.stats.losses import Losses
from harness.stats.plan import Plan
from harness.stats.referee import Measure, Referee
from harness.store.trial import BASELINE, Trial
from harness.trials.rounds import Outcome, Pair

CANDIDATE = "candidate"


def compare(files: Sequence[Path], gate: GateSettings, root: Path, scorer: str = "") -> ProbeResult:
    """The first arm in the files is the baseline, and the second the candidate."""
    warm_up()
    arms = [arm for file in files for arm in read_arms(file, scorer).items()]
    if len(arms) != 2:
        raise UserError(
            f"A comparison takes two arms, and these files hold {len(arms)}: "
            f"{'; '.join(name for name, _ in arms)}. Give the baseline's file, then the "
            "candidate's, with one prompt and provider in each; or one file with both."
        )
    (old_name, old), (new_name, new) = arms
    tasks, notes = _match(old, new)
    candidate = _decide(tasks, gate)
    candidate.title = f"{Path(new_name).name} against {Path(old_name).name}"
    result = new_result()
    result.command = shlex.join(["harness", "compare", *map(str, files)])
    result.tasks, result.repeats = len(tasks), max(map(len, tasks))
    result.gate, result.candidates, result.warnings = gate, [candidate], notes
    trials = [trial for pairs in tasks for pair in pairs for trial in pair]
    lost = sum(trial.score is None for trial in trials)
    result.trials = TrialCounts(planned=len(trials), reused=len(trials) - lost, lost=lost)
    masker = Masker()
    result = masker.model(result)
    write_run(make_folder(root, result), result, map(masker.model, trials))
    return result


Matched = list[list[tuple[Trial, Trial]]]
"""Each task's pairs."""


def _match(baseline: Sequence[Trial], candidate: Sequence[Trial]) -> tuple[Matched, list[str]]:
    """A trial that only one arm has makes a lost pair, so dropping hard tasks gains nothing."""
    old, new = _by_task(baseline), _by_task(candidate)
    if not old.keys() & new.keys():
        raise UserError(
            f"The files share no task: the first has `{baseline[0].task}` and the second "
            f"`{candidate[0].task}`. Run the same tasks on both arms, under the same names."
        )
    notes = [
        f"The {arm}'s file has no result for {figures.some(sorted(missing))}."
        for arm, missing in ((BASELINE, new.keys() - old), (CANDIDATE, old.keys() - new))
        if missing
    ]
    repeats = min(max(map(len, arm.values())) for arm in (old, new))
    tasks = [
        [
            (_seat(old, BASELINE, task, repeat), _seat(new, CANDIDATE, task, repeat))
            for repeat in range(min(repeats, max(len(old[task]), len(new[task]))))
        ]
        for task in sorted(old.keys() | new.keys())
    ]
    if unused := sum(len(trials[repeats:]) for arm in (old, new) for trials in arm.values()):
        notes.append(f"One arm has over {repeats} trials a task. Its last {unused} were left out.")
    return tasks, notes


def _by_task(trials: Sequence[Trial]) -> dict[str, list[Trial]]:
    tasks = defaultdict(list)
    for trial in trials:
        tasks[trial.task].append(trial)
    return tasks


def _seat(tasks: dict[str, list[Trial]], arm: str, task: str, repeat: int) -> Trial:
    absent = Trial(arm=arm, task=task, repeat=repeat, error=f"The file has no result for {task}.")
    trial = tasks[task][repeat] if repeat < len(tasks[task]) else absent
    trial.arm, trial.repeat, trial.reused = arm, repeat, True
    trial.status = "lost" if trial.score is None else "finished"
    return trial


def _decide(tasks: Matched, gate: GateSettings) -> CandidateResult:
    """Tasks may differ in their repeats, so each unit of the claim goes to the referee whole."""
    by_task = [[Pair(a.task, (), Outcome.of(a), Outcome.of(b)) for a, b in each] for each in tasks]
    pairs = [pair for each in by_task for pair in each]
    scored = [kept for each in by_task if (kept := [pair for pair in each if not pair.lost])]
    units = scored if gate.claim == "general" else [[pair] for each in scored for pair in each]
    plan = Plan(len(units), 1, seed=0)
    referee = Referee(plan, gate, full=True)
    for position in range(len(plan)):
        unit = units[plan[position][0]]
        referee.add(_mean([p.baseline for p in unit]), _mean([p.candidate for p in unit]))
    result = summarise(Contest(CANDIDATE, referee, pairs))
    result.tasks, result.pairs, result.looks = len(scored), len(pairs), []
    losses = Losses()
    for pair in pairs:
        if pair.lost:
            losses.add(baseline=pair.baseline.score is None, candidate=pair.candidate.score is None)
    if spoiled := losses.spoil(len(pairs)):
        result.verdict, result.passed, result.reason = "inconclusive", False, spoiled
    return result


def _mean(outcomes: Sequence[Outcome]) -> Measure:
    scores, *usage = zip(*filter(None, map(measure, outcomes)), strict=True)
    return Measure(fmean(scores), *(None if None in each else fmean(each) for each in usage))
