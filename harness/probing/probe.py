"""A probe, step by step: line up the arms, run the trials, reach the verdicts, write the report."""

import os
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from harness.agents.guidance import Guidance
from harness.changes.candidate import Candidate
from harness.digest import digest
from harness.errors import UserError
from harness.masking import Masker
from harness.probing.arm_folders import in_folders
from harness.probing.contest import Contest
from harness.probing.held_out import ATTEMPTS, HeldOut, explain, gate_for_proposals
from harness.probing.identity import measurement_digest, order_of
from harness.probing.lineup import Entrant, Lineup, line_up, require_loadable
from harness.probing.options import Options, Progress
from harness.probing.outline import outline_change, outline_run, unchanged
from harness.probing.project import REPORTS, Project
from harness.probing.reach import touched_trials
from harness.probing.run_folder import make_folder, new_result
from harness.probing.schedule import Schedule
from harness.probing.snapshot import with_distilled
from harness.probing.summary import summarise
from harness.reports.charts import warm_up
from harness.reports.folder import write_run
from harness.reports.result import CallCounts, CandidateResult, ProbeResult, Spent, TrialCounts
from harness.stats.plan import Plan
from harness.stats.referee import Referee
from harness.store.database import Store
from harness.store.runs import OTHER_TASKS, RunStore, StoredVerdict
from harness.store.trial import BASELINE, Trial
from harness.store.trials import TrialStore
from harness.suites.task import Measurement, Task
from harness.trials.bench import Site
from harness.trials.places import bench_opener
from harness.trials.rounds import Rounds


async def run_probe(
    project: Project,
    commit: str,
    candidates: Sequence[Candidate],
    options: Options,
    measurement: Measurement | None = None,
) -> ProbeResult:
    """Probe candidates that were built on `commit`, by the project's suites or by `measurement`."""
    async with open_probe(project, commit, candidates, options, measurement) as probe:
        await probe.run()
        result = probe.conclude()
        write_run(make_folder(project.root, result), result, probe.trials())
        probe.remember(result)
    return result


@asynccontextmanager
async def open_probe(
    project: Project,
    commit: str,
    candidates: Sequence[Candidate],
    options: Options,
    measurement: Measurement | None = None,
) -> AsyncIterator["Probe"]:
    """A probe that is checked and ready, with nothing spent."""
    own_suites = measurement is None
    measurement = measurement or project.measurement()
    lineup = line_up(project.resolver(measurement), commit, candidates)
    require_loadable(lineup)
    with project.store() as store:
        probe = Probe(project, store, lineup, measurement, options, own_suites)
        if not probe.open_contests:
            yield probe
            return
        if not options.dry_run:
            warm_up()
        names = {BASELINE, *(contest.name for contest in probe.open_contests)}
        arms = with_distilled(project, [arm for arm in lineup.arms if arm.name in names])
        site, tasks = probe.site(), probe.tasks
        opening = bench_opener(options.cluster)
        with in_folders(project, arms) as arms:
            async with opening(site, store, arms, tasks, dry_run=options.dry_run) as bench:
                trials = TrialStore(store, Masker(bench.gateway.secrets), probe.result.run)
                probe.rounds = Rounds(bench, trials, probe.reuse_since)
                yield probe


@dataclass
class Probe:
    project: Project
    store: Store
    lineup: Lineup
    measurement: Measurement
    options: Options
    own_suites: bool

    def __post_init__(self) -> None:
        settings, baseline = self.project.settings, self.lineup.baseline.digest
        self.result = new_result()
        self.held_out = HeldOut(self.store)
        proposals = self.held_out.find_proposals(self.lineup)
        self.proposals = proposals if self.own_suites else {}
        tasks = self.measurement.tasks
        if self.proposals:
            tasks = self.held_out.tasks(tasks)
        tasks = [pinned(task, self.lineup.commit) for task in tasks]
        self.tasks, order = order_of(tasks, baseline)
        self.plan = Plan(len(self.tasks), settings.repeats, seed=int(order[:15], 16))
        changed = [
            entrant.arm
            for entrant in self.lineup.entrants
            if entrant.arm.digest != baseline or self.options.same_arms
        ]
        self.contests = {
            arm.name: Contest(arm.name, self._referee(arm.name, len(changed))) for arm in changed
        }
        self.open_contests = [each for each in self.contests.values() if each.decision is None]
        self.planned = len(self.plan) * (len(changed) + 1) if changed else 0
        self.runs = RunStore(self.store)
        self.key = digest(order, [arm.digest for arm in changed])
        self.reuse_since = self.runs.reuse_since(self.key, settings.reuse_hours)
        if self.options.fresh:
            self.reuse_since = time.time()
        self.rounds: Rounds | None = None
        self.stopped: str | None = None

    def _referee(self, name: str, candidates: int) -> Referee:
        gate = self.project.settings.gate
        if name in self.proposals:
            gate, candidates = gate_for_proposals(gate), max(candidates, ATTEMPTS)
        return Referee(self.plan, gate, candidates=candidates, full=self.options.full)

    def site(self) -> Site:
        project = self.project
        named = [path for arm in self.lineup.arms for path in arm.settings.named_paths]
        told = Guidance.load(self.store) if project.settings.skills.enabled else Guidance()
        return Site(
            project.settings,
            project.root,
            hidden=[project.measured_from, *self.measurement.paths],
            left_out_of_workspaces=sorted(
                {*self.lineup.resolver.measurement, "harness.yaml", *named}
            ),
            reuse_since=self.reuse_since,
            machine_made=[each.arm.name for each in self.lineup.entrants if each.code],
            guidance=told.about(self.lineup.baseline),
        )

    async def run(self) -> None:
        reports = self.project.root / REPORTS
        reports.mkdir(exist_ok=True)
        if not os.access(reports, os.W_OK):
            raise UserError(f"{reports} is read-only. Make it writable, for the report.")
        if tried := [
            self.proposals[c.name] for c in self.open_contests if c.name in self.proposals
        ]:
            baseline = self.lineup.baseline.digest
            self.held_out.take_attempts(baseline, self.tasks, tried, self.reuse_since)
        self.runs.begin(self.result.run, self.key, self.reuse_since)
        if not (rounds := self.rounds):
            return

        def report_progress() -> None:
            done, spent = len(rounds.played), rounds.bench.gateway.spent
            self.options.on_progress(
                Progress(self.planned, done, len(self.plan), self.open_contests, spent)
            )

        report_progress()
        schedule = Schedule(rounds, self.plan, self.tasks, self.open_contests, report_progress)
        await schedule.run()
        await rounds.bench.executor.finish()
        self.stopped = schedule.stopped
        report_progress()

    def conclude(self) -> ProbeResult:
        result = self.result
        outline_run(result, self.lineup, self.project.settings)
        result.command = self.options.command
        result.suites = list(dict.fromkeys(task.suite.name for task in self.measurement.tasks))
        result.tasks = len(self.tasks)
        result.pairwise = any(task.suite.pairwise for task in self.tasks)
        result.candidates = [self._conclude(entrant) for entrant in self.lineup.entrants]
        result.trials = TrialCounts(planned=self.planned)
        if self.proposals:
            result.warnings.append(explain(self.proposals, self.tasks, self.measurement.tasks))
            if len(self.proposals) == len(self.lineup.entrants):
                result.gate = gate_for_proposals(result.gate)
        result.spent = Spent(usd=0, seconds=time.time() - result.started.timestamp())
        if self.rounds:
            self._count(self.rounds)
        masker = Masker(self.rounds.bench.gateway.secrets if self.rounds else ())
        return ProbeResult.model_validate(masker.data(result.model_dump()))

    def _count(self, rounds: Rounds) -> None:
        result, spent = self.result, rounds.bench.gateway.spent
        result.trials.reused = sum(each.reused for each in rounds.played)
        result.trials.run = len(rounds.played) - result.trials.reused
        result.trials.lost = sum(each.outcome.score is None for each in rounds.played)
        result.model_calls = CallCounts(paid=spent.paid_calls, replayed=spent.replayed_calls)
        result.spent.usd, result.spent.tokens = spent.usd, spent.tokens
        result.warnings += rounds.bench.executor.warnings

    def _conclude(self, entrant: Entrant) -> CandidateResult:
        contest = self.contests.get(entrant.arm.name)
        if contest:
            result = summarise(contest)
        else:
            result = unchanged(entrant, passed=self.options.unchanged_passes)
        outline_change(result, entrant)
        if contest and contest.pairs and self.rounds:
            bench = self.rounds.bench
            players = bench.players[BASELINE], bench.players[contest.name]
            if entrant.changes:
                result.touched = touched_trials(entrant, *players, contest.pairs)
            if result.touched == 0:
                result.reason += " No request to the model held the changed part."
            if result.verdict == "improved":
                result.warnings += bench.runner.scorer.warnings(_lengths(contest))
            earlier = self.runs.verdicts(result.digest, self.lineup.baseline.digest)
            result.earlier_attempts = len({v.draw for v in earlier} - {None, _draw(contest)})
        return result

    def trials(self) -> Iterator[Trial]:
        """In the planned order, read back one at a time."""
        if not self.rounds:
            return
        order = {arm.name: number for number, arm in enumerate(self.lineup.arms)}
        for played in sorted(self.rounds.played, key=lambda p: (p.position, order[p.arm])):
            trial = self.rounds.store.get(played.outcome.id)
            trial.arm, trial.reused = played.arm, played.reused
            yield trial

    def remember(self, result: ProbeResult) -> None:
        measurement = OTHER_TASKS
        if self.own_suites:
            measurement = measurement_digest(self.tasks, self.project.settings)
        verdicts = [
            StoredVerdict(
                run=result.run,
                name=each.name,
                candidate=each.digest,
                baseline=result.baseline_digest,
                measurement=measurement,
                draw=_draw(self.contests[each.name]),
                result=each.model_dump_json(),
            )
            for each in result.candidates
            if each.name in self.contests
        ]
        used = [each.outcome.id for each in self.rounds.played] if self.rounds else []
        self.runs.end(result.run, verdicts, used, complete=self.stopped is None)


def pinned(task: Task, commit: str) -> Task:
    """A workspace at HEAD is the baseline's, so that a pull request cannot edit its own."""
    if task.workspace and task.workspace.ref == "HEAD":
        return replace(task, workspace=replace(task.workspace, ref=commit))
    return task


def _draw(contest: Contest) -> float | None:
    return next((pair.candidate.ran for pair in contest.pairs if not pair.lost), None)


def _lengths(contest: Contest) -> list[tuple[float, int, int]]:
    return [
        (new.score - old.score, old.output_length, new.output_length)
        for old, new in ((pair.baseline, pair.candidate) for pair in contest.pairs)
        if old.score is not None and new.score is not None
    ]
