"""YAML as plain data that keeps its spelling and its line numbers.

It is built from libyaml's events. `yaml.safe_load` would turn `no` into False and `007` into 7,
let the second of two equal keys win in silence, and take several times as long.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import yaml

from harness.errors import UserError

MAX_NESTING = 64
MAX_ALIASED_VALUES = 1_000_000

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,40}|(?=\.[0-9]))((?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_SETTING_WORDS = _WORDS | {"True": True, "TRUE": True, "False": False, "FALSE": False}
_CORE_TAG = re.compile(r"!|tag:yaml\.org,2002:(str|int|float|bool|null|seq|map)")


class SpelledFloat(float):
    """A number such as 1.10, which reads as it was written when it is used as text."""

    spelling: str

    def __str__(self) -> str:
        return self.spelling


def spelled_float(text: str) -> float:
    number = float(text)
    if repr(number) == text:
        return number
    spelled = SpelledFloat(number)
    spelled.spelling = text
    return spelled


@dataclass(frozen=True)
class Document:
    name: str
    data: Any
    lines: dict[int, dict[Any, int]] = field(default_factory=dict)
    """For each list and mapping, by its `id`: the line of each position or key."""

    def source(self, *path: object) -> str:
        """`name, line N` for the deepest part of the path that exists."""
        value, line = self.data, None
        for step in path:
            lines = self.lines.get(id(value), {})
            if step in lines:
                value, line = value[step], lines[step]
        return f"{self.name}, line {line}" if line else self.name


def parse_yaml(text: str, name: str, *, settings: bool = False) -> Document:
    """In `settings`, `True` is a truth value too, and a key with nothing after it is absent."""
    builder = _Builder(name, settings)
    if ":\xa0" in text:
        _refuse_no_break_spaces(text, name)
    parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)(text)
    try:
        builder.build(iter(parser.get_event, None))
    except yaml.MarkedYAMLError as error:
        raise UserError(_syntax_message(error, text, name)) from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise UserError(f"{name}, line {line}: {error.reason}. Remove the character.") from None
    documents = [document for document in builder.documents if document is not None]
    if len(documents) > 1:
        raise UserError(f"{name}: `---` splits it into {len(documents)} documents. Keep one.")
    return Document(name, documents[0] if documents else None, builder.lines)


def _refuse_no_break_spaces(text: str, name: str) -> None:
    """After a key, one turns the whole line into text. Within quoted or block text it is fine."""
    quoted: list[range] = []
    token: Any
    with suppress(yaml.YAMLError):
        for token in yaml.scan(text):
            if getattr(token, "style", None):
                quoted.append(range(token.start_mark.index, token.end_mark.index))
    for found in re.finditer(r"(?m)^[ -]*[\w-]+:\xa0", text):
        if not any(found.end() - 1 in span for span in quoted):
            line = text.count("\n", 0, found.start()) + 1
            raise UserError(f"{name}, line {line}: a no-break space follows the key. Retype it.")


def _syntax_message(error: yaml.MarkedYAMLError, text: str, name: str) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    written = "".join(text.split("\n")[line - 1 : line])
    if written.startswith("```"):
        return f"{name}, line {line}: a Markdown code fence is not YAML. Remove the line."
    if re.match(r" *\t", written):
        return f"{name}, line {line}: not valid YAML: it is indented with a tab. Use spaces."
    if "invalid Unicode character escape" in str(error.problem):
        return f"{name}, line {line}: YAML has no \\uD800 to \\uDFFF. Write the character itself."
    began = error.context_mark and f" {error.context} from line {error.context_mark.line + 1}"
    return (
        f"{name}, line {line}: not valid YAML: {error.problem}{began or ''}. Check the "
        "indentation, and put quotes around text that holds `: ` or starts with a symbol."
    )


class _Builder:
    def __init__(self, name: str, settings: bool) -> None:
        self.name = name
        self.settings = settings
        self.words = _SETTING_WORDS if settings else _WORDS
        self.documents: list[Any] = []
        self.lines: dict[int, dict[Any, int]] = {}
        self.anchors: dict[str, Any] = {}
        self.aliased_values = 0

    def build(self, events: Iterable[Any]) -> None:
        self.events = iter(events)
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                self.documents.append(self.value(event, 0))

    def value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self.alias(event, depth)
        if event.tag and not _CORE_TAG.fullmatch(event.tag):
            raise self.error(
                event, f"the tag {event.tag} is not read. Quote text that starts with !"
            )
        if kind is yaml.ScalarEvent:
            value = self.scalar(event)
        elif depth >= MAX_NESTING:
            raise self.too_deep(event)
        elif kind is yaml.MappingStartEvent:
            value = self.mapping(depth + 1)
        else:
            value = self.sequence(depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = value
        return value

    def scalar(self, event: Any) -> Any:
        text = event.value
        if event.style or (event.tag and event.tag.endswith("str")):
            return text
        if text in self.words:
            return self.words[text]
        if text[0] in "-.0123456789" and text != "-0" and (number := _NUMBER.fullmatch(text)):
            return spelled_float(text) if number[1] else int(text)
        return text

    def sequence(self, depth: int) -> list[Any]:
        items: list[Any] = []
        lines = self.lines[id(items)] = {}
        for event in self.events:
            if type(event) is yaml.SequenceEndEvent:
                break
            lines[len(items)] = event.start_mark.line + 1
            items.append(self.value(event, depth))
        return items

    def mapping(self, depth: int) -> dict[str, Any]:
        items: dict[str, Any] = {}
        lines = self.lines[id(items)] = {}
        for event in self.events:
            kind = type(event)
            if kind is yaml.MappingEndEvent:
                break
            if kind is not yaml.ScalarEvent:
                raise self.error(event, 'a key must be text. Quote a template: "{{ field }}"')
            key, start = event.value, next(self.events)
            if key in lines:
                raise self.error(event, f"`{key}` is already set on line {lines[key]}. Keep one")
            is_bare = type(start) is yaml.ScalarEvent and not (start.tag or start.anchor)
            value = self.scalar(start) if is_bare else self.value(start, depth)
            if key == "<<" and not event.style:
                self.merge(items, value, event)
            elif not (self.settings and value is None and getattr(start, "value", None) == ""):
                items[key] = value
                lines[key] = event.start_mark.line + 1
        return items

    def merge(self, items: dict[str, Any], merged: Any, event: Any) -> None:
        for mapping in merged if isinstance(merged, list) else [merged]:
            if not isinstance(mapping, dict):
                raise self.error(event, "`<<` merges mappings only. Give it an alias of one")
            for key, value in mapping.items():
                items.setdefault(key, value)

    def alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            raise self.error(
                event, f"*{event.anchor} names no earlier anchor. Quote text that starts with *"
            )
        level = [self.anchors[event.anchor]]
        while level:
            self.aliased_values += len(level)
            if self.aliased_values > MAX_ALIASED_VALUES:
                raise self.error(
                    event, f"aliases repeat over {MAX_ALIASED_VALUES:,} values. Use fewer"
                )
            if depth > MAX_NESTING:
                raise self.too_deep(event)
            level, depth = children(level), depth + 1
        return self.anchors[event.anchor]

    def too_deep(self, event: Any) -> UserError:
        return self.error(event, f"nested more than {MAX_NESTING} deep. Flatten it")

    def error(self, event: Any, message: str) -> UserError:
        return UserError(f"{self.name}, line {event.start_mark.line + 1}: {message}.")


def children(values: list[Any]) -> list[Any]:
    """Everything that lies one level below these values."""
    return [
        child
        for value in values
        if isinstance(value, dict | list)
        for child in (value.values() if isinstance(value, dict) else value)
    ]
