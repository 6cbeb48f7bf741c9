"""From a finished trial to its score."""

from collections.abc import Sequence
from contextlib import AsyncExitStack

from harness.config.check_kinds import KINDS, as_list, as_text
from harness.config.checks import Check
from harness.config.numbers import final_number
from harness.config.probe import PROBE_FILE, ProbeSettings
from harness.config.rubric import parse_rubric
from harness.digest import digest
from harness.errors import UserError
from harness.masking import Masker
from harness.models.gateway import Gateway
from harness.sandbox.box import Box
from harness.sandbox.sandbox import Sandbox
from harness.scoring import registry
from harness.scoring.checker import Outcome
from harness.scoring.judge import calibration, doubts, grading
from harness.scoring.judge.material import task_blocks, work_blocks
from harness.scoring.judge.panel import Panel
from harness.scoring.judge.question import cut
from harness.scoring.programs import PROGRAMS, Programs
from harness.scoring.text import match_file
from harness.store.database import Store
from harness.store.trial import CheckResult, Trial
from harness.suites.task import Task

REVISION = 2
"""Raise it when a built-in check changes its meaning, so that stored trials are scored again."""
JUDGED = "judged-"
"""Starts the key of a result that came from the judge."""
IN_WORKSPACE = ("file", *PROGRAMS)
# Files are read before a program can change them, and the judge is paid last, if at all.
STAGE = {"run": 1, "python": 1, "rubric": 2}
MAX_NAME = 100
MAX_DETAIL = 2000

JudgedBy = dict[calibration.Mode, tuple[str, str]]
"""The judge's name and identity, for each way in which the tasks use it."""


class Scorer:
    def __init__(
        self,
        settings: ProbeSettings,
        gateway: Gateway,
        sandbox: Sandbox,
        store: Store,
        reuse_since: float | None = None,
    ) -> None:
        """A judge's verdicts from before `reuse_since` are not reused. It is Unix time."""
        self._settings = settings
        self._gateway = gateway
        self._sandbox = sandbox
        self._store = store
        self._reuse_since = reuse_since
        self._programs = Programs(sandbox)
        self._panel: Panel | None = None
        self.judged_by: JudgedBy = {}
        self._masker = Masker()

    async def prepare(self, tasks: Sequence[Task]) -> None:
        """Raises UserError for a check that could not run, before anything is spent."""
        for task in tasks:
            if task.suite.pairwise:
                await self._need_judge("pairwise", task)
            for check in task.checks:
                if check.kind not in KINDS:
                    registry.plugin_fingerprint(check, task)
                elif check.kind in PROGRAMS:
                    await self._programs.prepare(check, task)
                elif check.base == "rubric":
                    await self._need_judge("rubric", task)
        self._masker = Masker(self._gateway.secrets)

    async def close(self) -> None:
        if self._panel:
            await self._panel.close()

    def needs_workspace(self, task: Task) -> bool:
        return any(check.base in IN_WORKSPACE for check in task.checks)

    def needs_changed_files(self, task: Task) -> bool:
        return bool(task.suite.pairwise) or any(check.base == "rubric" for check in task.checks)

    def can_rescore(self, task: Task, trial: Trial) -> bool:
        """Whether a stored trial can be scored without its workspace, which is gone."""
        known = {result.key for result in trial.checks}
        return trial.status != "finished" or all(
            self._key(check, task) in known for check in task.checks if check.base in IN_WORKSPACE
        )

    async def score(self, task: Task, trial: Trial, box: Box | None) -> None:
        """Sets `trial.checks` and `trial.score`. With no box, programs get an empty workspace."""
        if trial.status != "finished":
            trial.checks, trial.score = [], None if trial.status == "lost" else 0.0
            return
        known = {result.key: result for result in trial.checks}
        # Filled as it goes, so that an outage of the judge does not lose the other results.
        trial.checks, trial.score = [], None
        earned = 0.0
        async with AsyncExitStack() as stack:
            for check in sorted(task.checks, key=lambda check: STAGE.get(check.base, 0)):
                if check.base == "rubric" and _has_failed(task, trial):
                    break
                key = self._key(check, task)
                if stored := known.get(key):
                    outcome = Outcome(stored.passed, stored.detail, stored.score)
                else:
                    if box is None and check.base in IN_WORKSPACE:
                        box = await stack.enter_async_context(self._sandbox.box())
                    outcome = await self._run(check, task, trial, box)
                trial.checks.append(self._result(key, check, outcome))
                earned += outcome.score * check.options.get("weight", 1)
        if task.suite.score == "mean" and task.checks:
            trial.score = earned / sum(check.options.get("weight", 1) for check in task.checks)
        else:
            trial.score = float(all(result.passed for result in trial.checks))
        trial.score = min(1.0, trial.score)

    async def compare(self, task: Task, baseline: Trial, candidate: Trial) -> float:
        """The candidate's share: 1, 0.5 or 0. The judge decides only what the checks leave open."""
        before, after = _standing(baseline), _standing(candidate)
        if before != after:
            return float(after > before)
        if not all(before):
            return 0.5
        # Tool calls are left out: a loaded skill would tell the judge which arm is which.
        one, two = (work_blocks(task, trial, with_tools=False) for trial in (baseline, candidate))
        question = task.suite.pairwise or ""
        return (await grading.compare(self._judge, question, task_blocks(task), one, two)).share

    def warnings(self, pairs: Sequence[tuple[float, int, int]]) -> list[str]:
        """For a win, from each pair's score difference and the lengths of its two outputs."""
        found = []
        for mode, (name, identity) in sorted(self.judged_by.items()):
            measured = calibration.load(self._store, identity, mode)
            found += doubts.about_calibration(name, mode, measured)
        return found + doubts.about_length(pairs) if self.judged_by else []

    @property
    def _judge(self) -> Panel:
        assert self._panel, "prepare() comes first"
        return self._panel

    async def _need_judge(self, mode: calibration.Mode, task: Task) -> None:
        if not self._panel:
            await self._start_judge(mode, task)
        self.judged_by[mode] = self._judge.name, self._judge.identity

    async def _start_judge(self, mode: calibration.Mode, task: Task) -> None:
        if not (judge := self._settings.judge):
            raise UserError(
                f"{task.source}: `{mode}` needs a judge, and {PROBE_FILE} names none. Add "
                "`judge: {model: anthropic/claude-sonnet-4-5}` or `judge: {agent: claude-code}`."
            )
        self._panel = Panel(
            judge, self._settings, self._gateway, self._sandbox, self._store, self._reuse_since
        )
        await self._panel.start()

    def _key(self, check: Check, task: Task) -> str:
        key = digest(REVISION, _meaning(check))
        if check.base == "rubric":
            return JUDGED + digest(key, repr(check.value), self._judge.identity)
        if check.kind in PROGRAMS:
            # One program may build what the next one tests, so a change to any runs them all.
            programs = [
                (_meaning(other), self._programs.fingerprint(other, task))
                for other in task.checks
                if other.kind in PROGRAMS
            ]
            place = next(at for at, other in enumerate(task.checks) if other is check)
            earlier = sum(other.kind in PROGRAMS for other in task.checks[:place])
            return digest(key, earlier, programs, task.fields, task.suite.check_network)
        if check.kind not in KINDS:
            return digest(key, registry.plugin_fingerprint(check, task), task.fields)
        return key

    async def _run(self, check: Check, task: Task, trial: Trial, box: Box | None) -> Outcome:
        if check.base == "rubric":
            blocks = task_blocks(task) | work_blocks(task, trial, with_tools=True)
            if reference := check.options.get("reference"):
                blocks["reference-answer"] = as_text(reference)
            rubric = parse_rubric(check.value)
            return await grading.grade(self._judge, rubric, blocks, negated=check.negated)
        try:
            if box and check.kind in PROGRAMS:
                outcome = await self._programs.run(check, task, trial, box)
            elif box and check.base == "file":
                outcome = match_file(check.value, box.read(check.value), check.options)
            elif check.kind in KINDS:
                outcome = registry.BUILT_IN[check.base](check, task, trial)
            else:
                outcome = await registry.run_plugin(check, task, trial)
        except TimeoutError as error:
            return Outcome(False, str(error))
        return outcome.negated() if check.negated else outcome

    def _result(self, key: str, check: Check, outcome: Outcome) -> CheckResult:
        # Masked before it is cut, or half a secret would pass for ordinary text.
        name = self._masker.text(check.options.get("name") or f"{check.kind}: {_shown(check)}")
        shows_detail = not outcome.passed or check.base == "rubric"
        return CheckResult(
            key=key,
            name=name if len(name) <= MAX_NAME else f"{name[: MAX_NAME - 1]}…",
            passed=outcome.passed,
            score=outcome.score,
            detail=cut(self._masker.text(outcome.detail), MAX_DETAIL) if shows_detail else "",
        )


def _meaning(check: Check) -> object:
    options = {key: value for key, value in check.options.items() if key not in ("name", "weight")}
    # As text too, since 1.10 and 1.1 are the same number and different words.
    return check.kind, check.value, list(map(as_text, as_list(check.value))), options


def _shown(check: Check) -> str:
    value = final_number(as_text(check.value)) if check.base == "number" else check.value
    return " ".join(as_text(value).split())


def _has_failed(task: Task, trial: Trial) -> bool:
    """Whether nothing that a judge says could change the score."""
    return task.suite.score == "all" and not all(result.passed for result in trial.checks)


def _standing(trial: Trial) -> tuple[bool, bool]:
    """Whether it passed its deterministic checks, and whether it passed its rubrics too."""
    failed = [result for result in trial.checks if not result.passed]
    sound = trial.status == "finished" and all(result.key.startswith(JUDGED) for result in failed)
    return sound, sound and not failed
