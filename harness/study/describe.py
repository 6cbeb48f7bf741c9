"""Study's answers as text for people."""

from collections.abc import Iterable, Iterator
from textwrap import indent
from typing import TYPE_CHECKING

from harness.reports.inert import one_line
from harness.study.inbox import Imported, Imports, Refused
from harness.study.jobs import JobStatus, Queued
from harness.study.lesson import Lesson
from harness.study.results import Citation, Note
from harness.study.sources import Source
from harness.study.trail import Trail

if TYPE_CHECKING:
    from harness.study.poll import Polled


def queued(job: Queued) -> str:
    return f"queued {one_line(job.id)}" if job.created else f"{one_line(job.id)} already exists"


def files(outcomes: Iterable[Imported | Refused]) -> Iterator[str]:
    for each in outcomes:
        if isinstance(each, Refused):
            yield from (f"{each.file}: refused. {line}" for line in each.error.split("\n"))
        else:
            yield f"{each.file}: {', '.join(map(queued, each.results))}"


def imports(found: Imports) -> Iterator[str]:
    if found.error:
        yield found.error
    yield from files([*found.files, *found.still_refused])
    if found.waiting:
        yield f"{found.waiting} more changed files wait for the next poll."
    if found.skipped:
        yield f"Skipped for their names: {one_line(', '.join(found.skipped))}"


def polled(poll: Polled) -> str:
    lines = [*imports(poll.imports)] if poll.imports else []
    lines += [f"queued {job}" for job in poll.queued]
    return "\n".join([*lines, _state(poll.job) if poll.job else poll.idle or ""])


def note(found: Note) -> str:
    flag = ", superseded" if found.superseded else ""
    lines = [
        f"{one_line(found.job)} ({found.kind}, {found.at[:10]}{flag}): {one_line(found.title)}",
        indent(found.body.strip(), "    "),
    ]
    if found.exploration:
        lines.append(indent(found.exploration.model_dump_json(indent=2, exclude_none=True), "    "))
    lines += [f"  cites {one_line(each.id)} ({_extent(each)})" for each in found.citations]
    lines += [f"  supersedes {one_line(job)}" for job in found.supersedes]
    return "\n".join(lines)


def trail(found: Trail) -> str:
    lines = [note(found.note) if found.note else _state(found)]
    lines += [f"  superseded by {one_line(link.job)}" for link in found.superseded_by]
    if found.instruction:
        lines.append(f"\nInstruction: {one_line(found.instruction)}")
    lines += [f"\n{source(each)}" for each in found.sources]
    return "\n".join([*lines, *(f"\n{lesson(each)}" for each in found.lessons)])


def source(found: Source) -> str:
    about = filter(None, [f"as of {found.as_of}", found.partial and "an excerpt", found.url])
    heading = one_line(f"Source {found.id} ({', '.join(map(str, about))})")
    return f"{heading}\n{indent(found.text.strip(), '    ')}"


def lesson(found: Lesson) -> str:
    lines = [
        f"{found.id} ({found.status}, {found.counterexamples} counterexamples): {found.text}",
        f"scope: {found.scope}",
        f"evidence: {', '.join(found.evidence)}",
        *(f"{trial.verdict} by {trial.outcome}" for trial in found.trials),
    ]
    if change := found.revision:
        what = f"replaced by {change.replacement}" if change.replacement else "retired"
        lines.append(f"{what}: {change.reason}")
    return "\n  ".join(map(one_line, lines))


def _state(job: JobStatus) -> str:
    return f"{one_line(job.id)}: {job.state}. {job.error or ''}".strip()


def _extent(citation: Citation) -> str:
    pages = ", ".join(map(str, citation.pages_read))
    return "read in full" if citation.complete else f"an excerpt, or read in part: page {pages}"
