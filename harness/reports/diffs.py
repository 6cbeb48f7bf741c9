"""The part of a report that shows the change itself."""

from collections.abc import Iterator, Sequence

from harness.reports import figures
from harness.reports.excerpts import excerpt
from harness.reports.markup import Markup
from harness.reports.result import CandidateResult, ProbeResult
from harness.reports.verdicts import label, name, sentence

MOST_ROWS = 10
MOST_NAMES = 20
DIFF_CHARACTERS = 4000
DIFF_LINES = 60
FOLD_ABOVE_LINES = 25


def change_section(result: ProbeResult, markup: Markup, diffs: bool = True) -> Iterator[str]:
    told = [each for each in result.candidates if each.title or each.changes or each.left_out]
    if told:
        yield markup.heading(2, "The changes" if len(result.candidates) > 1 else "The change")
    for candidate in told:
        title = sentence(candidate.title, markup)
        if len(result.candidates) > 1:
            yield markup.heading(3, f"{label(candidate, markup)} {title}".rstrip())
        elif title:
            yield markup.paragraph(markup.strong(title))
        yield from _change(candidate, markup, diffs)


def names(items: Sequence[str], markup: Markup) -> str:
    return figures.some(items, MOST_NAMES, lambda item: name(item, markup))


def _change(candidate: CandidateResult, markup: Markup, diffs: bool) -> Iterator[str]:
    if candidate.description.strip():
        yield markup.paragraph(sentence(candidate.description, markup))
    if diffs:
        yield from _diffs(candidate, markup)
    elif candidate.changes:
        rows = names([change.row for change in candidate.changes], markup)
        yield markup.paragraph(f"It changes {rows}.")
    if candidate.touched is not None and candidate.candidate.trials:
        trials = figures.count(candidate.candidate.trials, "trial")
        yield markup.paragraph(
            f"The change reached the model in {candidate.touched:,} of {trials}."
        )
    if candidate.left_out:
        files = names(candidate.left_out, markup)
        yield markup.warning(
            f"Left out, as a candidate cannot change its own measurement: {files}."
        )


def _diffs(candidate: CandidateResult, markup: Markup) -> Iterator[str]:
    blocks = []
    for change in candidate.changes[:MOST_ROWS]:
        blocks.append(markup.paragraph(f"{change.kind.capitalize()} {name(change.row, markup)}"))
        if change.diff.strip():
            diff = excerpt(change.diff, DIFF_CHARACTERS, lines=DIFF_LINES)
            blocks.append(markup.block(diff, "diff"))
    if rest := [change.row for change in candidate.changes[MOST_ROWS:]]:
        blocks.append(markup.paragraph(f"Also {names(rest, markup)}."))
    lines = sum(change.diff.count("\n") + 3 for change in candidate.changes)
    if lines > FOLD_ABOVE_LINES:
        yield markup.details(f"The diff of {figures.count(len(candidate.changes), 'row')}", blocks)
    else:
        yield from blocks
