"""A run's verdicts, as every command that probes prints them."""

import os
from pathlib import Path
from typing import NoReturn

import typer

from harness.cli.output import emit
from harness.reports.inert import one_line
from harness.reports.result import ProbeResult
from harness.reports.wording import cautions, headline


def describe(result: ProbeResult, root: Path) -> str:
    lines = []
    for candidate in result.candidates:
        lines.append(f"{one_line(candidate.name)}: {candidate.verdict}")
        lines += [f"  {headline(candidate, result)}", f"  {one_line(candidate.reason)}"]
        lines += [f"  Note: {one_line(warning)}" for warning in cautions(candidate)]
        lines.append("")
    lines += [f"Note: {one_line(warning)}" for warning in result.warnings]
    passed = [one_line(each.name) for each in result.candidates if each.passed]
    trials = result.trials
    if any(each.verdict != "unchanged" for each in result.candidates):
        lines.append(f"Keep: {', '.join(passed) or 'none'}")
    if trials.planned:
        counts = f"{trials.run:,} run and {trials.reused:,} reused"
        lines.append(f"Trials: {counts}, of {trials.planned:,} planned")
    if result.adopted:
        lines.append(f"Committed: {result.adopted[:12]}")
    lines.append(f"Report: {os.path.relpath(root / result.report)}")
    return "\n".join(lines)


def finish(result: ProbeResult, root: Path, *, as_json: bool) -> NoReturn:
    emit(result, describe(result, root), as_json=as_json)
    raise typer.Exit(result.exit_code)
