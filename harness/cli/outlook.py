"""An outlook, as `probe --dry-run` and `power` print it."""

from harness.cli.output import columns
from harness.config.probe import BudgetSettings
from harness.probing.outlook import Expense, Outlook
from harness.reports import figures

CASES = {
    "better": "just better",
    "useless": "no different",
    "worse": "just worse",
    "at_most": "at most",
}
KINDS = {"flaky": "Flaky", "always_pass": "Always pass", "always_fail": "Always fail"}
LISTED_TASKS = 8


def describe(outlook: Outlook, budget: BudgetSettings) -> str:
    if not outlook.candidates:
        return "No candidate changes the harness, so nothing would run."
    forecast = outlook.forecast
    sizes = {"task": outlook.tasks, "repeat": outlook.repeats, "arm": len(outlook.candidates) + 1}
    plan = " x ".join(figures.count(size, noun) for noun, size in sizes.items())
    lines = [
        f"Plan: {plan} = {forecast.trials.planned:,} trials, {outlook.stored:,} of them stored."
    ]
    if forecast.hopeless:
        return "\n".join([*lines, forecast.hopeless])
    rows = [_row(CASES[case], expense) for case, expense in outlook.expected.items()]
    lines += ["", columns([("If a change is", "new trials", "tokens", "cost", "time"), *rows]), ""]
    if not outlook.per_trial.measured:
        lines.append("No trial is stored yet, so tokens and cost are a guess or unknown.")
    most = outlook.expected["at_most"]
    for name, needed in (("usd", most.usd), ("tokens", most.tokens), ("trials", most.trials)):
        if (allowed := getattr(budget, name)) is not None and (needed or 0) > allowed:
            lines.append(f"`budget.{name}` ({allowed:,}) may run out before a verdict.")
    return "\n".join([*lines, *_power(outlook), *_task_kinds(outlook)])


def _row(case: str, expense: Expense) -> tuple[str, ...]:
    return (
        case,
        f"{expense.trials:,}",
        "unknown" if expense.tokens is None else f"{expense.tokens:,}",
        "unknown" if expense.usd is None else figures.dollars(expense.usd),
        "unknown" if expense.minutes is None else figures.duration(expense.minutes * 60),
    )


def _power(outlook: Outlook) -> list[str]:
    def points(gain: float | None) -> str:
        return "none" if gain is None else f"{gain * 100:.0f} points"

    forecast = outlook.forecast
    lines = [
        f"Smallest gain found four times in five: {points(forecast.detectable)}. "
        f"With twice the tasks: {points(forecast.with_twice_the_tasks)}. "
        f"With twice the repeats: {points(forecast.with_twice_the_repeats)}.",
        forecast.advice,
    ]
    if not forecast.noise_measured:
        lines.append("The noise is assumed. `harness power --aa` measures yours.")
    return lines


def _task_kinds(outlook: Outlook) -> list[str]:
    lines = []
    for kind, title in KINDS.items():
        if tasks := getattr(outlook.task_kinds, kind):
            more = ", ..." if len(tasks) > LISTED_TASKS else ""
            lines.append(f"{title} ({len(tasks)}): {', '.join(tasks[:LISTED_TASKS])}{more}")
    return lines
