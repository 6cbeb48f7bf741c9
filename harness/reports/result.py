"""result.json: everything that a report says, apart from the trials themselves."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, Field, PrivateAttr

from harness.changes.rows import RowChange
from harness.config.probe import GateSettings
from harness.stats import decision

if TYPE_CHECKING:
    from pandas import DataFrame

Verdict = Literal[decision.Verdict, "unchanged"]


class ArmSummary(BaseModel):
    """One arm's means per trial, over the pairs that the verdict used."""

    trials: int = 0
    failed: int = 0
    """Crashes and time-outs. They score 0 and are part of the mean."""
    lost: int = 0
    score: float | None = None
    tokens: float | None = None
    cost: float | None = None
    seconds: float | None = None
    known: dict[str, int] = Field(default_factory=dict)
    """How many trials lie behind `tokens`, `cost` or `seconds`, where it is not all of them."""


class TaskChange(BaseModel):
    task: str
    baseline: float
    candidate: float


class TagSummary(BaseModel):
    tag: str
    tasks: int
    baseline: float
    candidate: float


class CandidateResult(BaseModel):
    name: str
    verdict: Verdict
    passed: bool
    reason: str
    """One plain sentence on why."""
    tasks: int = 0
    """How many tasks the verdict used."""
    baseline_mean: float | None = None
    candidate_mean: float | None = None
    delta: float | None = None
    """Always candidate minus baseline."""
    interval: tuple[float, float] | None = None
    level: float = 0.9
    """The interval's confidence."""
    p_value: float | None = None
    claim: Literal["general", "suite"] = "general"
    pairs: int = 0
    """The verdict used this many pairs, from the start of the planned order."""
    stopped_early: bool = False
    detectable: float | None = None
    """The smallest gain that the whole plan would find four times in five."""
    title: str = ""
    description: str = ""
    digest: str = ""
    """A hash of the arm's files."""
    changes: list[RowChange] = Field(default_factory=list)
    left_out: list[str] = Field(default_factory=list)
    """Files of the measurement that the candidate changed, to no effect."""
    baseline: ArmSummary = Field(default_factory=ArmSummary)
    candidate: ArmSummary = Field(default_factory=ArmSummary)
    fixed: list[TaskChange] = Field(default_factory=list)
    broken: list[TaskChange] = Field(default_factory=list)
    broke_guarded: list[str] = Field(default_factory=list)
    """The broken tasks that were marked as ones that must not break."""
    tags: list[TagSummary] = Field(default_factory=list)
    looks: list[decision.Look] = Field(default_factory=list)
    touched: int | None = None
    """How many of the candidate's trials met the changed part. None when that cannot be seen."""
    earlier_attempts: int = 0
    """Earlier runs of this change on this baseline that drew other trials."""
    warnings: list[str] = Field(default_factory=list)


class TrialCounts(BaseModel):
    planned: int = 0
    run: int = 0
    reused: int = 0
    lost: int = 0


class CallCounts(BaseModel):
    paid: int = 0
    replayed: int = 0


class Spent(BaseModel):
    usd: float | None = None
    """None when a model's price is unknown."""
    tokens: int = 0
    seconds: float = 0


class ProbeResult(BaseModel):
    format: Literal[1] = 1
    run: str
    report: str
    started: datetime
    command: str = ""
    """The command that reproduces the run."""
    baseline: str = ""
    """The baseline's commit."""
    baseline_digest: str = ""
    agent: str = ""
    """The baseline's kind and model, for people."""
    suites: list[str] = Field(default_factory=list)
    tasks: int = 0
    repeats: int = 1
    pairwise: bool = False
    """A judge compared the arms, so their means are shares of wins."""
    gate: GateSettings = Field(default_factory=GateSettings)
    candidates: list[CandidateResult]
    trials: TrialCounts = Field(default_factory=TrialCounts)
    model_calls: CallCounts = Field(default_factory=CallCounts)
    spent: Spent = Field(default_factory=Spent)
    adopted: str | None = None
    """The commit that `--keep` made."""
    warnings: list[str] = Field(default_factory=list)
    _folder: Path | None = PrivateAttr(default=None)

    def locate(self, folder: Path) -> None:
        """Remember where the run lies on this machine, which result.json does not say."""
        self._folder = folder.absolute()

    @property
    def folder(self) -> Path:
        return self._folder or Path(self.report).parent

    def to_frame(self) -> DataFrame:
        """The run's trials, one row each."""
        from harness.reports.frame import trials_frame

        return trials_frame(self.folder)

    @property
    def passed(self) -> bool:
        return any(candidate.passed for candidate in self.candidates)

    @property
    def exit_code(self) -> int:
        if self.passed:
            return 0
        return 3 if all(each.verdict == "inconclusive" for each in self.candidates) else 1
