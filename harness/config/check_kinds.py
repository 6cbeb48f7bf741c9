"""The kinds of check: the options of each, and the values that mean something."""

import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import PurePosixPath
from typing import Any

from harness.config.files import suggest
from harness.config.numbers import final_number
from harness.config.rubric import parse_rubric

ENTRY_POINTS = "harness.checks"
DOTTED_PATH = re.compile(r"[\w.]+:[\w.]+")
PYTHON_FUNCTION = re.compile(r"([\w.]+|[^:]+\.py):\w+")

Options = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Kind:
    validate: Callable[[Any, Options], object]
    """Raises ValueError with the rest of a sentence that starts with the kind's name."""
    options: tuple[str, ...] = ()
    templated: bool = True


def as_text(value: Any) -> str:
    """An expected value as a model would write it: `true`, not `True`."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool | list | dict) or value is None:
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _texts(value: Any, _options: Options) -> None:
    if isinstance(value, str) and value.strip():
        return
    for item in as_list(value) or [None]:
        if item is None or (isinstance(item, str) and not item.strip()):
            raise ValueError(
                "has an empty value, so it cannot tell a right answer from a wrong one. "
                "Fill in the value, or remove the check"
            )
        if isinstance(item, dict):
            raise ValueError(
                "needs text, not a mapping. Put quotes around a value that starts with `{`, "
                "or compare objects with `json`"
            )


def _patterns(value: Any, options: Options) -> None:
    _texts(value, options)
    for pattern in as_list(value):
        _pattern(as_text(pattern))


@lru_cache(maxsize=1024)
def _pattern(pattern: str) -> None:
    import regex

    try:
        compiled = regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"is not a valid pattern: {error}. Correct `{pattern}`") from None
    # An empty match on unlike texts shows a pattern that asks for nothing, as `.*` or `a|` does.
    # One that is tied to both ends, or looks ahead, may still refuse some other text.
    may_refuse = re.search(r"(\^|\\A).*(\$|\\[Zz])|\(\?<?!", pattern)
    if not may_refuse and all(compiled.search(text) for text in ("", "\0", "a Z\n9 ?")):
        raise ValueError(f"matches every output. Make `{pattern}` ask for at least one character")


def _number(value: Any, _options: Options) -> None:
    if final_number(as_text(value)) is None:
        raise ValueError(f"finds no number in {as_text(value)[:80]!r}. Give the expected number")


def _json(value: Any, _options: Options) -> None:
    if value is None or value == "":
        raise ValueError("has no value. Give the expected JSON, or `true` to accept any JSON")


def _schema(value: Any, _options: Options) -> None:
    _schema_text(as_text(value))


@lru_cache(maxsize=1024)
def _schema_text(text: str) -> None:
    import jsonschema

    if re.search(r'"\$ref"\s*:\s*"[^#]', text):
        raise ValueError("has a `$ref` to another document. None is fetched; put it under `$defs`")
    try:
        schema = json.loads(text)
        if not isinstance(schema, dict):
            raise ValueError("it is not a mapping")
        draft = jsonschema.validators.validator_for(schema)
        draft.check_schema(schema)
    except (ValueError, jsonschema.SchemaError) as error:
        cause = str(error).splitlines()[0]
        raise ValueError(f"is not a JSON Schema: {cause}. Write the schema in place") from None
    # JSON Schema ignores the keywords that it does not know.
    if schema and not schema.keys() & draft.VALIDATORS.keys():
        hint = suggest(next(iter(schema)), draft.VALIDATORS)
        raise ValueError(f"has no keyword that asks for anything. {hint}")


def _file(value: Any, options: Options) -> None:
    if not is_inside(value):
        raise ValueError(f"names {value!r}. Give a path inside the workspace")
    for key, validate in (("equals", _texts), ("contains", _texts), ("regex", _patterns)):
        if key in options:
            validate(options[key], options)


def _command(value: Any, _options: Options) -> None:
    if not isinstance(value, str) or value.strip() in ("", "true", ":", "exit 0"):
        raise ValueError("needs a shell command that can fail, such as `pytest -q`")
    if re.search(r"(?<![\w$\\{])\{\{\s*[A-Za-z_]\w*\s*\}\}", value):
        raise ValueError("is never templated. Read the task's fields from $TASK_FILE, as JSON")


def _function(value: Any, _options: Options) -> None:
    if not isinstance(value, str) or not PYTHON_FUNCTION.fullmatch(value):
        raise ValueError(f"names {value!r}. Give `checks.py:function` or `module:function`")


def _count(value: Any, _options: Options) -> None:
    if not as_text(value).strip().isdecimal():
        raise ValueError(f"is {value!r}. Give the most tool calls allowed, such as 10")


def _rubric(value: Any, _options: Options) -> None:
    if not isinstance(value, str) or not value.strip():
        parse_rubric(value)


def is_inside(path: object) -> bool:
    """Whether it is a relative path that stays below the folder that it starts from."""
    if not isinstance(path, str) or not path.strip() or "\0" in path:
        return False
    return not path.startswith("/") and ".." not in PurePosixPath(path).parts


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _is_files(value: Any) -> bool:
    if isinstance(value, dict):
        return all(is_inside(place) and isinstance(path, str) for place, path in value.items())
    return all(isinstance(path, str) and path for path in as_list(value))


_FLAG = (lambda value: isinstance(value, bool), "true or false")
_TEXT = (lambda value: isinstance(value, str), "text")
_EXPECTED = (lambda value: value is not None, "the expected text")
_ABOVE_ZERO = (lambda value: _is_number(value) and value > 0, "a number above 0")

OPTIONS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "name": _TEXT,
    "weight": _ABOVE_ZERO,
    "ignore_case": _FLAG,
    "match": (lambda value: value in ("any", "all"), "`any` or `all`"),
    "tolerance": (lambda value: _is_number(value) and value >= 0, "a number, 0 or more"),
    "exact": _FLAG,
    "where": (
        lambda value: value in ("whole", "fenced", "anywhere"),
        "`whole`, `fenced` or `anywhere`",
    ),
    "equals": _EXPECTED,
    "contains": _EXPECTED,
    "regex": _EXPECTED,
    "arguments": _TEXT,
    "reference": _EXPECTED,
    "files": (_is_files, "a list of paths, or a mapping from a place in the workspace to a path"),
    "timeout": _ABOVE_ZERO,
    "reward": _FLAG,
    "interpreter": _TEXT,
}
FLAGS = frozenset(key for key, rule in OPTIONS.items() if rule is _FLAG)

_MATCHING = ("ignore_case", "match")
_WITH_NOT_FORM = {
    "equals": Kind(_texts, ("ignore_case",)),
    "contains": Kind(_texts, _MATCHING),
    "starts_with": Kind(_texts, ("ignore_case",)),
    "regex": Kind(_patterns, _MATCHING),
    "number": Kind(_number, ("tolerance",)),
    "json": Kind(_json, ("exact", "ignore_case", "where")),
    "json_schema": Kind(_schema, ("where",)),
    "file": Kind(_file, ("equals", "contains", "regex", "ignore_case")),
    "used_tool": Kind(_texts, ("match", "arguments")),
    "used_skill": Kind(_texts, ("match",)),
    "rubric": Kind(_rubric, ("reference",)),
}
KINDS = {
    **_WITH_NOT_FORM,
    "max_steps": Kind(_count),
    "run": Kind(_command, ("files", "timeout", "reward"), templated=False),
    "python": Kind(_function, ("files", "timeout", "interpreter"), templated=False),
    **{f"not_{name}": kind for name, kind in _WITH_NOT_FORM.items()},
}
_PLUGIN = Kind(lambda _value, _options: None)


def kind_named(name: str) -> Kind | None:
    return KINDS.get(name) or (_PLUGIN if plugin_path(name) else None)


@cache
def plugin_path(name: str) -> str | None:
    """`module:Class` for a kind that is written that way, or installed as an entry point."""
    if DOTTED_PATH.fullmatch(name):
        return name
    from importlib.metadata import entry_points

    return next((point.value for point in entry_points(group=ENTRY_POINTS, name=name)), None)
