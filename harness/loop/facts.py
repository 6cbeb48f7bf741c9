"""From a turn to its observation, by counting. All text is masked first and shortened after."""

import posixpath
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from itertools import groupby

from harness.loop.observation import Call, Failure, Observation, Source
from harness.masking import LogMasker
from harness.transcripts.corrections import is_correction
from harness.transcripts.records import as_json
from harness.transcripts.tools import command_of, files_named, files_read
from harness.transcripts.transcript import Step
from harness.transcripts.turn import Turn

TASK_CHARS = 200
EXCERPT_CHARS = 300
MOST_TOKENS = 2**53
"""A larger count is damage, and may not fit in JSON."""
# How far beyond a cut a secret may start or end, and still be seen whole. A private key fits.
MASKED_BEFORE, MASKED_AFTER = 4000, 300


class Facts:
    def __init__(self, masker: LogMasker) -> None:
        self._masker = masker
        self._name = lru_cache(4096)(masker.text)

    def of(self, turn: Turn, answer: str, written: datetime) -> Observation:
        """`answer` is the user's next prompt, and `written` the time of a turn that has none."""
        source, started, ended = _source_of(turn), _aware(turn.started), _aware(turn.ended)
        prompt, session = self._masker.text(turn.prompt), turn.session
        correction = "" if source == "subagent" else _correction(turn.steps, answer)
        seen = Observation(
            source=source,
            # Claude Code's subagents work within their parent's session.
            session=session.partition("/")[0] if source == "subagent" else session,
            turn=turn.number,
            at=ended or written,
            started=started,
            task=" ".join(prompt.split(maxsplit=TASK_CHARS)[:TASK_CHARS])[:TASK_CHARS],
            prompt=prompt,
            corrected=bool(correction),
            correction=correction and self._masker.text(correction),
            steps=turn.model_calls,
            events=len(turn.steps),
        )
        if started and ended:
            seen.duration_ms = round((ended - started).total_seconds() * 1000)
        if turn.tokens and 0 <= turn.tokens.total < MOST_TOKENS:
            seen.prompt_tokens, seen.output_tokens = turn.tokens.input, turn.tokens.output
        self._count(turn, seen)
        return seen

    def _count(self, turn: Turn, seen: Observation) -> None:
        reads, reply = [], ""
        for step in turn.steps:
            if step.kind == "tool":
                seen.calls.append(call := self._call(step, turn.cwd))
                seen.denials += step.denied
                if call.kind != "other" and not call.failure:
                    reads += files_read(step)
            elif step.kind == "assistant":
                reply = step.text
            elif step.kind == "compaction":
                seen.compactions += 1
            elif step.kind == "rating":
                seen.ratings[str(step.arguments.get("message"))] = step.text
            if step.skill:
                seen.skills.append(self._name(str(step.skill)))
        seen.reply, *targets = self._starts([reply, *(call.target for call in seen.calls)])
        for call, target in zip(seen.calls, targets, strict=True):
            call.target = target
        names = [call.tool for call in seen.calls]
        seen.tools, seen.sequence = _tally(names), [name for name, _ in groupby(names)]
        seen.failures = [Failure(call.tool, call.failure) for call in seen.calls if call.failure]
        seen.reads = _tally(self._name(_relative(path, turn.cwd)) for path in reads)

    def _call(self, step: Step, cwd: str | None) -> Call:
        """Its target is still whole, and not masked."""
        tool = self._name(step.tool or "unknown")
        if command := command_of(step):
            call = Call(tool, command, "command")
        elif files := files_named(step):
            call = Call(tool, ", ".join([_relative(file, cwd) for file in files]), "file")
        else:
            call = Call(tool, as_json(step.arguments).decode())
        if step.failure:
            call.failure, call.result = self._name(step.failure), self._both_ends(step.text)
        return call

    def _starts(self, texts: list[str]) -> list[str]:
        masked = self._masker.each([text[: EXCERPT_CHARS + MASKED_AFTER] for text in texts])
        return [text[:EXCERPT_CHARS] + "…" * (len(text) > EXCERPT_CHARS) for text in masked]

    def _both_ends(self, text: str) -> str:
        if len(text) <= 2 * EXCERPT_CHARS:
            return self._masker.text(text)
        end = self._masker.text(text[-EXCERPT_CHARS - MASKED_BEFORE :])[-EXCERPT_CHARS:]
        return "\n".join([*self._starts([text]), end])


def _source_of(turn: Turn) -> Source:
    if turn.position.format == "trials":
        return "probe"
    return "subagent" if turn.position.delegated else "session"


def _correction(steps: list[Step], answer: str) -> str:
    """The first correction after the agent had spoken or acted: within the turn, or just after."""
    spoken = False
    for step in steps:
        if step.kind == "user" and spoken and is_correction(step.text):
            return step.text
        spoken = spoken or step.kind in ("assistant", "tool")
    return answer if spoken and is_correction(answer) else ""


def _tally(names: Iterable[str]) -> dict[str, int]:
    """A Counter takes longer to make than a turn's few names take to count."""
    counts: dict[str, int] = {}
    for name in names:
        counts[name] = counts.get(name, 0) + 1
    return counts


def _aware(at: datetime | None) -> datetime | None:
    return at.replace(tzinfo=UTC) if at and not at.tzinfo else at


def _relative(path: str, cwd: str | None) -> str:
    return posixpath.normpath(path.removeprefix(f"{cwd}/") if cwd else path)
