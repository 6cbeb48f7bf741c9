"""Reading a log of any known format, a turn at a time."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from harness.errors import UserError
from harness.transcripts.claude_code import ClaudeCodeReader, ClaudeCodeStreamReader
from harness.transcripts.codex import CodexReader, CodexStreamReader
from harness.transcripts.conversations import ConversationReader, messages_in
from harness.transcripts.dsh import DshReader, DshStreamReader
from harness.transcripts.reader import Reader, total_of
from harness.transcripts.records import MAX_RECORD, lines_of, parse
from harness.transcripts.transcript import Transcript
from harness.transcripts.trials import TrialReader
from harness.transcripts.turn import Position, Turn

READERS: dict[str, type[Reader]] = {
    "dsh": DshReader,
    "dsh-stream": DshStreamReader,
    "claude-code": ClaudeCodeReader,
    "claude-code-stream": ClaudeCodeStreamReader,
    "codex": CodexReader,
    "codex-stream": CodexStreamReader,
    "trials": TrialReader,
    "conversation-lines": ConversationReader,
    "conversation": ConversationReader,
}
LINES_TO_RECOGNISE = 1000


def read_turns(
    path: Path, after: Position | None = None, *, unfinished: bool = False
) -> Iterator[Turn]:
    """The whole turns of a log, or those after an earlier turn's `position`.

    `unfinished` adds a last turn that is still running or was cut off. Never resume from that one.
    """
    try:
        with path.open("rb", buffering=2**16) as file:
            name = path.stem.encode(errors="replace").decode()
            start = after or Position(_format_of(file, path), session=name)
            yield from turns_in(file, start, unfinished=unfinished)
    except OSError as error:
        raise UserError(f"{path}: cannot be read ({error.strerror}). Name a log file.") from error


def read_transcript(path: Path) -> Transcript:
    return transcript_of(list(read_turns(path, unfinished=True)))


def transcript_of(turns: Sequence[Turn]) -> Transcript:
    steps = [step for turn in turns for step in turn.steps]
    return Transcript(steps=steps, tokens=total_of(turn.tokens for turn in turns))


def turns_in(file: BinaryIO, start: Position, *, unfinished: bool = False) -> Iterator[Turn]:
    reader = READERS[start.format](start)
    for record, offset, skip in _records(file, start):
        if record is None:
            continue
        try:  # noqa: SIM105 - `suppress` is slow enough to show here
            reader.read(record)
        except LookupError, TypeError, AttributeError, ValueError, OverflowError:
            pass  # A record whose shape is unknown is skipped, like one whose type is.
        reader.position.offset, reader.position.skip = offset, skip
        if reader.whole:
            yield from (turn for turn in reader.whole if turn.finished or unfinished)
            reader.whole.clear()
    reader.close()
    yield from (turn for turn in reader.whole if turn.finished or unfinished)


def _records(file: BinaryIO, start: Position) -> Iterator[tuple[Any, int, int]]:
    reader = READERS[start.format]
    if reader is ConversationReader:
        return _messages(file, start)
    lines, is_ignored = lines_of(file, start.offset, start.skip), reader.ignored.match
    return ((parse(line), at, skip) for line, at, skip in lines if not is_ignored(line))


def _messages(file: BinaryIO, start: Position) -> Iterator[tuple[Any, int, int]]:
    """A line may hold many messages, so here `skip` counts messages from the start of a line."""
    file.seek(0)
    whole = start.format == "conversation"
    offset, taken = start.offset, 0
    for text, end, within_frame in [(file.read(), 0, 0)] if whole else lines_of(file, offset):
        for message in messages_in(parse(text)):
            taken += 1
            if offset > start.offset or taken > start.skip:
                yield message, offset, taken
        if not within_frame:
            offset, taken = end, 0


def _format_of(file: BinaryIO, path: Path) -> str:
    for line, _, _ in islice(lines_of(file), LINES_TO_RECOGNISE):
        if line.startswith((b" ", b"\t", b"[")) or line.strip() == b"{":
            break  # One document over many lines.
        if isinstance(record := parse(line), dict):
            for name, reader in READERS.items():
                if reader.recognises(record):
                    return name
    file.seek(0)
    if len(document := file.read(MAX_RECORD + 1)) > MAX_RECORD:
        raise UserError(
            f"{path}: not a host's log, and over the {MAX_RECORD >> 20} MB that one JSON document "
            "may have. Save it with one conversation on each line."
        )
    if any(messages_in(parse(document))):
        return "conversation"
    raise UserError(
        f"{path}: holds no turn in a known format. Name a session log of dsh, Claude Code or "
        "Codex, an ATIF trajectory, a probe's trials.jsonl, or a JSON list of messages with "
        "`role` and `content`."
    )
