"""The fields that have a meaning of their own, read from a list or from a table's cell."""

import unicodedata
from functools import lru_cache
from typing import Any

from harness.config.check_kinds import as_list
from harness.errors import UserError
from harness.suites.documents import parse_json
from harness.suites.templates import to_text

PARTS = (
    "id",
    "input",
    "tags",
    "checks",
    "messages",
    "turns",
    "workspace",
    "must_not_break",
    "reference",
    "solution_file",
)
ROLES = ("system", "user", "assistant")
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def structured(value: Any, part: str, source: str) -> Any:
    """The value, or what it holds when it is a cell of JSON."""
    if not isinstance(value, str):
        return value
    try:
        return parse_json(value)
    except ValueError as error:
        raise _unfit(part, source, f"is not valid JSON ({error}). Write a JSON list") from None


def read_checks(value: Any, source: str) -> list[Any]:
    return [] if is_blank(value) else as_list(structured(value, "checks", source))


def read_tags(value: Any, source: str) -> tuple[str, ...]:
    if value is None:
        return ()
    if isinstance(value, str):
        if not value.lstrip().startswith("["):
            return _split_tags(value)
        value = structured(value, "tags", source)
    tags = as_list(value)
    if any(isinstance(tag, list | dict) for tag in tags):
        raise _unfit("tags", source, "should be words. Write them like [easy, geography]")
    return tuple(clean_tag(to_text(tag)) for tag in tags if not is_blank(tag))


def clean_tag(tag: str) -> str:
    return unicodedata.normalize("NFC", tag.strip())


@lru_cache(maxsize=4096)
def _split_tags(cell: str) -> tuple[str, ...]:
    return tuple(filter(None, map(clean_tag, cell.replace(";", ",").split(","))))


def read_flag(value: Any, part: str, source: str) -> bool:
    if is_blank(value):
        return False
    if (flag := _TRUTH.get(str(value).strip().lower())) is None:
        raise UserError(f"{source}: `{part}` is {value!r}. Write true or false.")
    return flag


def read_messages(value: Any, source: str) -> list[dict[str, str]]:
    messages = [] if is_blank(value) else structured(value, "messages", source)
    if not isinstance(messages, list):
        raise _unfit("messages", source, "should be a list. Give each a `role` and `content`")
    return [_message(message, source) for message in messages]


def _message(message: Any, source: str) -> dict[str, str]:
    if not isinstance(message, dict) or message.get("content") is None:
        raise _unfit("messages", source, f"holds {message!r:.60}. Give it a `role` and `content`")
    role = str(message.get("role")).strip().lower()
    if role not in ROLES:
        raise _unfit("messages", source, f"has the role `{role}`. Use {', '.join(ROLES)}")
    pieces = as_list(message["content"])
    texts = [piece.get("text") if isinstance(piece, dict) else piece for piece in pieces]
    if None in texts or message.get("tool_calls"):
        raise _unfit("messages", source, "holds content that is not text. Keep only text")
    return {"role": role, "content": "".join(map(to_text, texts))}


def read_turns(value: Any, source: str) -> list[str]:
    turns = [] if is_blank(value) else structured(value, "turns", source)
    if not isinstance(turns, list) or any(is_blank(t) or isinstance(t, list | dict) for t in turns):
        raise _unfit("turns", source, 'should be a list of texts. Write ["And then?", "Why?"]')
    return [to_text(turn) for turn in turns]


def _unfit(part: str, source: str, problem: str) -> UserError:
    return UserError(
        f"{source}: `{part}` {problem}. If the field means something else here, "
        f"add `plain_fields: [{part}]` to the suite."
    )
