"""A probe, step by step: line up the arms, run the trials, reach the verdicts, write the report."""

import math
import os
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from harness.agents.guidance import Guidance
from harness.changes.candidate import Candidate
from harness.digest import digest
from harness.errors import UserError
from harness.masking import Masker
from harness.probing.arm_folders import in_folders
from harness.probing.conclusion import conclude, publish
from harness.probing.contest import Contest
from harness.probing.held_out import ATTEMPTS, HeldOut, gate_for_proposals
from harness.probing.identity import order_of
from harness.probing.lineup import Lineup, line_up, require_loadable
from harness.probing.options import Options, Progress
from harness.probing.project import REPORTS, Project
from harness.probing.run_folder import new_result
from harness.probing.schedule import Schedule
from harness.probing.snapshot import with_distilled
from harness.reports.charts import warm_up
from harness.reports.result import ProbeResult
from harness.stats.plan import Plan
from harness.stats.referee import Referee
from harness.store.database import Store
from harness.store.runs import RunStore
from harness.store.trial import BASELINE
from harness.store.trials import TrialStore
from harness.suites.task import Measurement, Task
from harness.trials.bench import Bench, Site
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
        result = conclude(probe)
        publish(probe, result)
    return result


@asynccontextmanager
async def open_probe(
    project: Project,
    commit: str,
    candidates: Sequence[Candidate],
    options: Options,
    measurement: Measurement | None = None,
) -> AsyncIterator[Probe]:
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
                probe.rounds = probe.rounds_on(bench)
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

    def rounds_on(self, bench: Bench) -> Rounds:
        trials = TrialStore(self.store, Masker(bench.gateway.secrets), self.result.run)
        # A fresh probe passes over even the trials that another one stores meanwhile.
        return Rounds(bench, trials, math.inf if self.options.fresh else self.reuse_since)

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


def pinned(task: Task, commit: str) -> Task:
    """A workspace at HEAD is the baseline's, so that a pull request cannot edit its own."""
    if task.workspace and task.workspace.ref == "HEAD":
        return replace(task, workspace=replace(task.workspace, ref=commit))
    return task
