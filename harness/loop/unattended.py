"""One pass of the loop: diagnose, propose, probe, and apply what is `improved`."""

from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import Literal

from harness.changes.candidate import CANDIDATES, Candidate, from_patch
from harness.changes.guard import require_allowed
from harness.config.judge import JudgeSettings
from harness.errors import Outage, Stop, UserError
from harness.loop.criteria import find_criteria
from harness.loop.diagnose import Diagnosis, Finding, diagnose
from harness.loop.limits import Limits
from harness.loop.model import Model, baseline_arm, open_model
from harness.loop.observations import Observations
from harness.loop.plan import RECENT_TURNS, make_plan
from harness.loop.propose import make_proposal
from harness.loop.watch import check_watches
from harness.loop.watches import Watches
from harness.masking import Masker
from harness.probing.adopt import adopt, set_aside
from harness.probing.api import probe_command
from harness.probing.bundle import NeedsReview
from harness.probing.held_out import ATTEMPTS, HeldOut, NoAttemptLeft, gate_for_proposals
from harness.probing.one_task import one_task
from harness.probing.options import Options
from harness.probing.probe import run_probe
from harness.probing.project import Project
from harness.reports.result import ProbeResult
from harness.stats.sizing import why_hopeless
from harness.store.database import Store
from harness.store.locks import only_one
from harness.store.notes import JOURNAL, LESSONS, append_note
from harness.store.state import State
from harness.suites.task import Measurement

UNFINISHED = "loop.unfinished_probe"


@dataclass(frozen=True)
class Outcome:
    kind: Literal["refused", "skipped", "probed", "failed"]
    detail: str
    candidate: str | None = None
    verdict: str | None = None
    report: str | None = None
    applied: str | None = None
    """The commit."""

    @property
    def line(self) -> str:
        return " ".join(Masker().text(f"{self.kind}: {self.detail}").split())


class Skip(Exception):
    """There is nothing for this pass to do."""


async def one_pass(project: Project, *, manual: bool) -> Outcome:
    with project.store() as store, only_one(store.folder, "loop") as alone:
        if not alone:
            return Outcome("refused", "another pass is running.")
        check_watches(project)
        limits = Limits(project, store)
        if reason := limits.refusal(manual=manual):
            return Outcome("refused", f"{reason}.")
        limits.begin_pass()
        outcome = Outcome("failed", "it was interrupted.")
        try:
            outcome = await _Pass(project, store, limits).run()
        except (Skip, NoAttemptLeft) as skip:
            outcome = Outcome("skipped", str(skip))
        except (UserError, Outage, Stop) as error:
            outcome = Outcome("failed", str(error))
        finally:
            limits.end_pass(failed=outcome.kind == "failed")
            append_note(project.root, JOURNAL, f"Pass {outcome.line}")
        return outcome


@dataclass
class _Pass:
    project: Project
    store: Store
    limits: Limits
    commit: str = ""
    """The baseline that the candidate was built on."""

    async def run(self) -> Outcome:
        project, state = self.project, State(self.store)
        diagnosis = diagnose(project)
        if diagnosis is None:
            raise Skip("No session has been observed.")
        finding = next((each for each in diagnosis.findings if each.severity != "low"), None)
        if finding is None:
            raise Skip("No finding is above low.")
        measured, measurement = (project, None) if project.has_suites else await self._one_task()
        candidate = self._unfinished(state.get(UNFINISHED)) or await self._propose(
            diagnosis, finding
        )
        state.set(UNFINISHED, candidate.name)
        try:
            result = await self._probe(measured, candidate, measurement)
        except UserError:
            state.set(UNFINISHED, None)
            raise
        outcome = self._act_on(candidate, result)
        if outcome.verdict != "inconclusive" or not result.trials.run:
            state.set(UNFINISHED, None)
        return outcome

    @asynccontextmanager
    async def _model(self) -> AsyncIterator[Model]:
        async with open_model(self.limits.capped(self.project)) as model:
            try:
                yield model
            finally:
                self.limits.account().note(model.gateway.spent)

    async def _one_task(self) -> tuple[Project, Measurement]:
        """With no suite, the request that came most often, where it began, with planned checks."""
        project, turns = self.project, Observations(self.store).recent(RECENT_TURNS)
        for task, count in Counter(turn.task for turn in turns if turn.task).most_common(1):
            if count >= 2:
                turn = next(turn for turn in reversed(turns) if turn.task == task)
                break
        else:
            raise Skip("There is no suite, and no recent task came twice.")
        start = project.repo.find_commit(turn.commit or "HEAD") or project.repo.commit("HEAD")
        async with self._model() as model:
            criteria = find_criteria(self.store, turn.prompt) or await make_plan(
                project, model, turn.prompt, start
            )
        if not criteria.checks:
            raise Skip(f"The most repeated task cannot be checked. {criteria.refusal}")
        judge = project.settings.judge or JudgeSettings(model=model.name)
        project = project.with_settings(judge=judge)
        checks = [each.as_check() for each in criteria.checks]
        return one_task(project, turn.prompt, checks, criteria.commit)

    def _unfinished(self, name: str | None) -> Candidate | None:
        """The proposal of a pass that was killed or ran out of budget. Its trials are stored."""
        if name and name not in {watch.name for watch in Watches(self.store).unfinished()}:
            with suppress(UserError, FileNotFoundError):
                return self._read(name)
        return None

    def _read(self, name: str) -> Candidate:
        repo, patch = self.project.repo, self.project.root / CANDIDATES / f"{name}.patch"
        self.commit = repo.commit("HEAD")
        return from_patch(repo, self.commit, patch)

    async def _propose(self, diagnosis: Diagnosis, finding: Finding) -> Candidate:
        if self.project.has_suites:
            self._require_a_fair_test()
        async with self._model() as model:
            proposal = await make_proposal(self.project, model, diagnosis, finding)
        return self._read(proposal.name)

    def _require_a_fair_test(self) -> None:
        project, held_out = self.project, HeldOut(self.store)
        tasks, gate = held_out.tasks(project.measurement().tasks), project.settings.gate
        if why := why_hopeless(
            len(tasks), project.settings.repeats, gate_for_proposals(gate), ATTEMPTS
        ):
            raise Skip(f"Too few tasks are hidden from the proposer. {why}")
        baseline = baseline_arm(project, project.repo.commit("HEAD"))
        if held_out.attempts_left(baseline.digest, tasks) <= 0:
            raise NoAttemptLeft

    async def _probe(
        self, project: Project, candidate: Candidate, measurement: Measurement | None
    ) -> ProbeResult:
        self.limits.begin_probe()
        account = self.limits.account()
        options = Options(
            command=probe_command([candidate.name], self.commit, full=False),
            on_progress=lambda progress: account.note(progress.spent),
        )
        project = self.limits.capped(project)
        return await run_probe(project, self.commit, [candidate], options, measurement)

    def _act_on(self, candidate: Candidate, result: ProbeResult) -> Outcome:
        (found,) = result.candidates
        name, verdict = candidate.name, found.verdict
        outcome = Outcome("probed", "", name, verdict, result.report)
        if verdict == "inconclusive":
            kind: Literal["failed", "probed"] = "failed" if result.trials.lost else "probed"
            detail = f"{name} is inconclusive. {found.reason}"
            if "`budget." in found.reason:
                detail += " In a pass, the budget is at most what is left of the daily cap."
            return replace(outcome, kind=kind, detail=detail)
        if verdict == "improved":
            next_step, applied = self._apply(candidate)
            return replace(outcome, detail=f"{name} is improved. {next_step}", applied=applied)
        # The verdict alone: figures from held-out tasks would steer the next proposal toward them.
        idea = candidate.description.partition("\n")[0]
        lesson = f"Rejected {candidate.title}: {verdict}. The idea was: {idea}"
        append_note(self.project.root, LESSONS, lesson)
        assert candidate.patch_file
        set_aside(self.project, candidate.patch_file, result.run)
        return replace(outcome, detail=f"{name} is {verdict}. {found.reason}")

    def _apply(self, candidate: Candidate) -> tuple[str, str | None]:
        project, name = self.project, candidate.name
        if not project.has_suites:
            return (
                "Its author saw the one task, so it is only suggested. "
                f"To take it: harness adopt {name} --force"
            ), None
        if require_allowed(project.resolver(), self.commit, candidate).code:
            try:
                adopt(project, self.commit, candidate)
            except NeedsReview as packed:
                return str(packed), None
        # A probe may take hours, in which the user may have changed their mind or their suites.
        project = Project.find(project.root)
        if not project.settings.loop.auto_apply:
            return f"`auto_apply` is off. To take it: harness adopt {name}", None
        watches = Watches(self.store)
        added = watches.add(name, candidate.title)
        check_watches(project)
        watch = watches.get(added)
        if watch.adoption:
            turns = project.settings.loop.watch_turns
            applied = f"Applied as {watch.adoption:.12}, and watched for {turns} turns."
            return f"{applied} {watch.reason}".rstrip(), watch.adoption
        return f"{'It waits' if watch.state == 'waiting' else 'Not applied'}. {watch.reason}", None
