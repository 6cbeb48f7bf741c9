"""What the readers of all log formats share: gathering records into turns."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import orjson

from harness.transcripts.transcript import Step, Tokens
from harness.transcripts.turn import Position, Turn

Record = dict[str, Any]


class Reader(ABC):
    ignored = re.compile(rb"\s*$")
    """Matches the start of lines that `read` would ignore, which spares parsing them."""

    def __init__(self, position: Position) -> None:
        self.position = position.copy()
        """Just before the record that is being read."""
        self.whole: list[Turn] = []
        """Turns that a later record has closed. The caller takes them."""
        self._reset()

    def _reset(self) -> None:
        self.steps: list[Step] = []
        self.calls: dict[str, Step] = {}
        self.usage: dict[str, Tokens | None] = {}
        self.begun = False
        self.finished = False
        self.turn_id = ""

    @staticmethod
    @abstractmethod
    def recognises(record: Record) -> bool:
        """Whether only this format has such a record."""

    @abstractmethod
    def read(self, record: Record) -> None:
        """Take in one record. One of an unknown type is ignored."""

    def begin(self, turn_id: str = "") -> None:
        """A new turn starts with this record, so the one before it is over."""
        self.finished = True
        self.close()
        self.begun, self.turn_id = True, str(turn_id)

    def close(self) -> None:
        if self.steps or self.usage:
            is_new = self.begun and any(s.kind not in ("compaction", "rating") for s in self.steps)
            self.position.turns += is_new
            total = total_of(self.usage.values())
            position, calls = self.position.copy(), len(self.usage)
            turn = Turn(position, self.steps, total, calls, self.finished, not is_new, self.turn_id)
            self.whole.append(turn)
        self._reset()

    def add(self, kind: Any, **fields: Any) -> Step:
        step = Step(kind=kind, **fields)
        self.steps.append(step)
        return step

    def call(self, call_id: str, tool: str, arguments: object, **fields: Any) -> Step:
        step = self.add("tool", tool=tool, arguments=as_arguments(arguments), **fields)
        self.calls[call_id] = step
        return step

    def count(self, call: str, tokens: Tokens | None) -> None:
        """Note one model call. A later report on the same call replaces the earlier one."""
        if call in self.usage or call != self.position.counted:
            self.usage[call] = tokens
            self.position.counted = call


def total_of(counts: Iterable[Tokens | None]) -> Tokens | None:
    """None, not zero, when nothing was reported."""
    if not (reported := [tokens for tokens in counts if tokens]):
        return None
    return Tokens(
        input=sum(tokens.input for tokens in reported),
        output=sum(tokens.output for tokens in reported),
        cached=sum(tokens.cached for tokens in reported),
    )


def text_of(content: object) -> str:
    """The text of a message, which every format gives as a string or as a list of parts."""
    if isinstance(content, list):
        parts = (part.get("text") if isinstance(part, dict) else part for part in content)
        return "\n".join(part for part in parts if isinstance(part, str))
    return content if isinstance(content, str) else ""


def as_object(text: str) -> Record:
    """The JSON object that a text holds, else an empty one."""
    try:
        return dict(orjson.loads(text)) if text.lstrip().startswith("{") else {}
    except orjson.JSONDecodeError:
        return {}


def as_arguments(arguments: object) -> Record:
    if isinstance(arguments, str) and arguments not in ("", "{}"):
        return as_object(arguments) or {"input": arguments}
    return arguments if isinstance(arguments, dict) else {}


def exit_failure(code: object) -> str | None:
    return None if code in (None, 0, "0") else str(code)
