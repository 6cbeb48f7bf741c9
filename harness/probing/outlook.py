"""What a probe would take and could show, worked out from the store with nothing spent."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from harness.changes.candidate import Candidate
from harness.models.usage import CHARACTERS_PER_TOKEN
from harness.probing.held_out import ATTEMPTS
from harness.probing.options import Options
from harness.probing.probe import Probe, open_probe, run_probe
from harness.probing.project import Project
from harness.reports.result import ProbeResult
from harness.stats.power import Forecast, TaskKinds, forecast, task_kinds
from harness.store.trial import BASELINE
from harness.suites.task import Measurement
from harness.transcripts.transcript import Tokens
from harness.trials.rounds import Outcome, Rounds

AGAIN = "baseline again"
ASSUMED_REPLY_TOKENS = 300


@dataclass(frozen=True)
class PerTrial:
    tokens: float | None = None
    usd: float | None = None
    seconds: float | None = None
    measured: bool = False
    """From stored trials. Otherwise it is guessed from the length of the prompts, or unknown."""


@dataclass(frozen=True)
class Expense:
    trials: int
    """Those that are not stored yet."""
    tokens: int | None
    usd: float | None
    minutes: float | None


@dataclass(frozen=True)
class Outlook:
    candidates: list[str]
    """Those that differ from the baseline."""
    tasks: int
    repeats: int
    stored: int
    per_trial: PerTrial
    expected: dict[str, Expense]
    """For a candidate that is `better`, `useless` or `worse`, and `at_most`."""
    forecast: Forecast
    task_kinds: TaskKinds


@dataclass
class _Stored:
    outcomes: list[Outcome] = field(default_factory=list)
    scores: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    """Of the baseline's harness, by task."""
    by_round: list[int] = field(default_factory=list)
    """How many of each round's trials will be reused, in the planned order."""


async def look_ahead(
    project: Project,
    commit: str,
    candidates: Sequence[Candidate],
    options: Options,
    measurement: Measurement | None = None,
) -> Outlook:
    options = replace(options, dry_run=True)
    async with open_probe(project, commit, candidates, options, measurement) as probe:
        stored = _stored(probe, probe.rounds) if probe.rounds else _Stored()
        arms, settings = len(probe.contests) + 1, project.settings
        sharing = max(arms - 1, ATTEMPTS if probe.proposals else 1)
        expected = forecast(
            probe.plan, settings.gate, stored.scores, candidates=sharing, full=options.full
        )
        per_trial = _measured(stored.outcomes) if stored.outcomes else _guessed(probe)

        def expense(trials: int) -> Expense:
            if not probe.rounds:
                return Expense(0, 0, 0, 0)
            new = max(0, trials - sum(stored.by_round[: round(trials / arms)]))
            return _expense(new, per_trial, probe.rounds.bench.concurrency)

        trials = expected.trials
        cases = (trials.if_better, trials.if_useless, trials.if_worse, trials.planned)
        names = ("better", "useless", "worse", "at_most")
        return Outlook(
            candidates=list(probe.contests),
            tasks=len(probe.tasks),
            repeats=settings.repeats,
            stored=sum(stored.by_round),
            per_trial=per_trial,
            expected=dict(zip(names, map(expense, cases), strict=True)),
            forecast=expected,
            task_kinds=task_kinds({task.id: stored.scores[task.id] for task in probe.tasks}),
        )


async def suite_power(project: Project, commit: str) -> Outlook:
    """The outlook for one candidate that is still to be written."""
    return await look_ahead(project, commit, [Candidate(AGAIN, commit)], Options(same_arms=True))


async def run_against_itself(project: Project, commit: str, options: Options) -> ProbeResult:
    """An A/A run. Replay would hide the very noise that it is there to show."""
    unreplayed = project.with_settings(replay=False)
    twin = Candidate(AGAIN, commit, "The baseline against itself: every difference is noise")
    options = replace(options, same_arms=True, full=True, command="harness power --aa")
    return await run_probe(unreplayed, commit, [twin], options)


def _stored(probe: Probe, rounds: Rounds) -> _Stored:
    stored = _Stored()
    for position in range(len(probe.plan)):
        index, repeat = probe.plan[position]
        task = probe.tasks[index]
        seats = rounds.look_up(position, task, repeat, list(probe.contests)).seats
        found = {seat.player.name: seat.stored.trial for seat in seats if seat.stored}
        stored.by_round.append(len(found.keys() - {AGAIN}))
        for name, trial in found.items():
            stored.outcomes.append(Outcome.of(trial))
            if name in (BASELINE, AGAIN) and trial.score is not None:
                stored.scores[task.id].append(trial.score)
    return stored


def _measured(outcomes: Sequence[Outcome]) -> PerTrial:
    def mean(values: Iterable[float | None]) -> float | None:
        known = [value for value in values if value is not None]
        return fmean(known) if known else None

    return PerTrial(
        tokens=mean(each.tokens for each in outcomes),
        usd=mean(each.cost for each in outcomes),
        seconds=mean(each.seconds for each in outcomes),
        measured=True,
    )


def _guessed(probe: Probe) -> PerTrial:
    """Only for `chat`: what an agent with tools will spend cannot be read off its prompt."""
    agent = probe.lineup.baseline.settings.agent
    if agent.kind != "chat" or not agent.model or not probe.rounds:
        return PerTrial()
    system = fmean(len(arm.system) for arm in probe.lineup.arms)
    asked = fmean(len(t.input) + sum(len(m["content"]) for m in t.messages) for t in probe.tasks)
    calls = fmean(1 + len(task.turns) for task in probe.tasks)
    reply = min(ASSUMED_REPLY_TOKENS, agent.params.get("max_tokens") or ASSUMED_REPLY_TOKENS)
    tokens = Tokens(
        input=round(calls * (system + asked) / CHARACTERS_PER_TOKEN), output=round(calls * reply)
    )
    return PerTrial(tokens.total, probe.rounds.bench.gateway.price(agent.model, tokens))


def _expense(trials: int, each: PerTrial, concurrency: int) -> Expense:
    waves = -(-trials // concurrency)
    return Expense(
        trials=trials,
        tokens=None if each.tokens is None else round(trials * each.tokens),
        usd=None if each.usd is None else trials * each.usd,
        minutes=None if each.seconds is None else waves * each.seconds / 60,
    )
