"""Takes one candidate's pairs of trials in planned order, and says when there is a verdict."""

from typing import NamedTuple

import numpy as np

from harness.config.probe import GateSettings
from harness.stats.decision import Decision, Look
from harness.stats.evidence import Evidence
from harness.stats.gate import Ruling, inconclusive, is_settled, rule, unknown_usage
from harness.stats.losses import Losses
from harness.stats.plan import Plan
from harness.stats.sizing import why_hopeless

GENERAL_TOTAL = 3
"""A gain worth fewer whole tasks could be outweighed by a kind of task that was not drawn."""
NEVER_KNOWN = 10
"""A resource that is unknown for this many pairs from the start is taken to stay unknown."""


class Measure(NamedTuple):
    """One trial. None is unknown, which is never taken for zero."""

    score: float
    tokens: float | None = None
    cost: float | None = None
    latency: float | None = None


class Referee:
    """One for each candidate. `candidates` of them share the gate's alpha.

    With `full` there is one look, after the last pair, and even a hopeless plan is run.
    """

    def __init__(
        self, plan: Plan, gate: GateSettings, *, candidates: int = 1, full: bool = False
    ) -> None:
        self._plan, self._gate = plan, gate
        self._evidence = Evidence(plan, gate, candidates, full)
        self._losses = Losses()
        self._waiting: list[tuple[Measure, Measure]] = []
        self._scored_tasks: set[int] = set()
        self._pairs = 0
        self._looks: list[Look] = []
        self.hopeless = why_hopeless(plan.tasks, plan.repeats, gate, candidates)
        """Why the plan can never decide, and what would fix it."""
        self.next_look = len(plan) if full else plan.look_after(0)
        """How many pairs it takes before anything more can be decided."""
        self.decision: Decision | None = None
        if self.hopeless and not (full and len(plan)):
            self._decide(inconclusive(self.hopeless))

    def add(self, baseline: Measure | None, candidate: Measure | None) -> None:
        """Take the next pair. None is a lost trial. Pairs after the decision change nothing."""
        if self.decision:
            return
        difference = None
        if baseline is None or candidate is None:
            self._losses.add(baseline=baseline is None, candidate=candidate is None)
            baseline = candidate = Measure(np.nan)
        else:
            difference = candidate.score - baseline.score
            self._scored_tasks.add(self._pairs % self._plan.tasks)
        if self._evidence.margin:
            self._evidence.margin.add(self._pairs, difference)
        self._waiting.append((baseline, candidate))
        self._pairs += 1
        if self._pairs == self.next_look:
            self._weigh()
            if ruling := self._ruling():
                self._decide(ruling)
            else:
                self.next_look = self._plan.look_after(self._pairs)

    def interrupt(self, reason: str) -> Decision:
        """End as `inconclusive`, with the estimate so far. A decision already reached stands."""
        if self.decision:
            return self.decision
        if self._waiting:
            self._weigh()
        return self._decide(inconclusive(reason))

    def _weigh(self) -> None:
        evidence, start = self._evidence, self._pairs - len(self._waiting)
        for name, tally in [("score", evidence.scores), *evidence.usage.items()]:
            field = Measure._fields.index(name)
            baseline = np.array([pair[0][field] for pair in self._waiting], dtype=float)
            candidate = np.array([pair[1][field] for pair in self._waiting], dtype=float)
            tally.add(start, baseline, candidate)
        self._waiting.clear()
        evidence.look(self._pairs / len(self._plan))
        if evidence.scores.pairs:
            self._looks.append(Look(self._pairs, evidence.sample.delta, evidence.interval()))

    def _ruling(self) -> Ruling | None:
        """The verdict, if this look ends the probe."""
        evidence, planned = self._evidence, len(self._plan)
        last = self._pairs == planned
        if self.hopeless:
            return inconclusive(self.hopeless)
        if spoiled := self._losses.spoil(self._pairs):
            return inconclusive(spoiled) if last or self._losses.doom(planned) else None
        ruling = rule(evidence)
        if last or is_settled(evidence, ruling):
            return ruling
        for name, tally in evidence.usage.items():
            never_known = not tally.pairs and evidence.scores.pairs >= NEVER_KNOWN
            if never_known or name == evidence.unmeasured(planned):
                return unknown_usage(name)
        return None

    def _decide(self, ruling: Ruling) -> Decision:
        evidence, sample = self._evidence, self._evidence.sample
        measured, trusted = evidence.scores.pairs > 0, ruling.verdict != "inconclusive"
        claim, reason = self._gate.claim, ruling.reason
        won_on_score = ruling.verdict == "improved" and self._gate.objective == "score"
        if won_on_score and claim == "general" and sample.total < GENERAL_TOTAL - 1e-9:
            claim = "suite"
            reason = reason.removesuffix(".") + ", but by too little to speak for other tasks."
        self.decision = Decision(
            verdict=ruling.verdict,
            passed=ruling.passed,
            reason=reason,
            baseline_mean=sample.baseline if measured else None,
            candidate_mean=sample.baseline + sample.delta if measured else None,
            delta=sample.delta if measured else None,
            interval=evidence.interval(trusted=trusted) if measured else None,
            level=1 - 2 * self._gate.alpha,
            p_value=evidence.p_value(trusted=trusted) if measured else None,
            claim=claim,
            pairs=self._pairs,
            tasks=len(self._scored_tasks),
            stopped_early=trusted and self._pairs < len(self._plan),
            detectable=evidence.detectable() if measured else None,
            looks=tuple(self._looks),
        )
        return self.decision
