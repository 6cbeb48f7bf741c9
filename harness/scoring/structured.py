"""Checks on JSON in an output."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NoReturn

from harness.config.check_kinds import as_text
from harness.config.checks import Check
from harness.errors import UserError
from harness.scoring.checker import Outcome, broken
from harness.scoring.text import folded, search
from harness.store.trial import Trial
from harness.suites.task import Task

MAX_STARTS = 1000
"""How many brackets of an output are tried as the start of a value."""
NO_JSON = Outcome(False, "the output is not JSON")


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


_DECODER = json.JSONDecoder(parse_constant=_refuse)


def json_values(text: str, where: str = "fenced") -> list[Any]:
    """The whole text, else its last fenced block of JSON, or with `anywhere` each value in it."""
    try:
        return [_DECODER.decode(text)]
    except ValueError, RecursionError:
        if where == "whole":
            return []
    if where == "anywhere":
        return list(_values_in_prose(text))
    for block in reversed(text.split("```")[1::2]):
        if values := json_values(re.sub(r"\A(?i:json\w?)", "", block), "whole"):
            return values
    return []


def _values_in_prose(text: str) -> Iterator[Any]:
    end = 0
    for _ in range(MAX_STARTS):
        if not (start := re.compile(r"[{\[]").search(text, end)):
            return
        try:
            value, end = _DECODER.raw_decode(text, start.start())
            yield value
        except ValueError, RecursionError:
            end = start.end()


def json_value(check: Check, _task: Task, trial: Trial) -> Outcome:
    expected = check.value
    if isinstance(expected, str):
        expected = (json_values(expected, "whole") or [expected])[0]
    outcome = NO_JSON
    for value in json_values(trial.output, check.options.get("where", "fenced")):
        if not (difference := _difference(expected, value, "$", check)):
            return Outcome(True, "the JSON matches")
        outcome = Outcome(False, difference)
    return outcome


def _difference(expected: Any, given: Any, path: str, check: Check) -> str | None:
    """The first place where `given` departs from `expected`."""
    if isinstance(expected, dict) and isinstance(given, dict):
        if missing := [key for key in expected if key not in given]:
            return f"{path} has no key `{missing[0]}`"
        if check.options.get("exact") and (extra := [key for key in given if key not in expected]):
            return f"{path} has the extra key `{extra[0]}`"
        parts = [(expected[key], given[key], f"{path}.{key}") for key in expected]
    elif isinstance(expected, list) and isinstance(given, list):
        if len(expected) != len(given):
            return f"{path} has {len(given)} items, not {len(expected)}"
        parts = [(item, given[at], f"{path}[{at}]") for at, item in enumerate(expected)]
    elif _same(expected, given, check):
        return None
    else:
        return f"{path} is {_shown(given)}, not {_shown(expected)}"
    return next(filter(None, (_difference(*part, check) for part in parts)), None)


def _same(expected: Any, given: Any, check: Check) -> bool:
    if isinstance(expected, str) and isinstance(given, str):
        ignore_case = check.options.get("ignore_case", False)
        return folded(expected, ignore_case) == folded(given, ignore_case)
    if isinstance(expected, str) and not check.options.get("exact"):
        # A table's cells are text, so "3" stands for 3, and an empty cell for null.
        expected = (json_values(expected or "null", "whole") or [expected])[0]
    return bool(expected == given) and isinstance(expected, bool) == isinstance(given, bool)


def _shown(value: Any) -> str:
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    return json.dumps(value, ensure_ascii=False, default=str)


def json_schema(check: Check, task: Task, trial: Trial) -> Outcome:
    values = json_values(trial.output, check.options.get("where", "fenced"))
    if values and not check.value:
        return Outcome(True, "the output is JSON")
    from jsonschema.exceptions import best_match
    from referencing.exceptions import Unresolvable

    outcome = NO_JSON
    for value in values:
        try:
            error = best_match(_validator(as_text(check.value)).iter_errors(value))
        except Unresolvable as unknown:
            cause = f"`$ref` leads nowhere ({unknown.ref}). Define it under `$defs`."
            raise UserError(broken(check, task, cause)) from None
        except RecursionError:
            return Outcome(False, "the JSON is nested too deeply")
        if error is None:
            return Outcome(True, "the JSON fits the schema")
        outcome = Outcome(False, f"{error.json_path}: {error.message}")
    return outcome


@lru_cache(maxsize=256)
def _validator(schema_text: str) -> Any:
    from jsonschema import ValidationError, validators
    from referencing import Registry

    def pattern(_validator: Any, wanted: str, value: Any, _schema: Any) -> Iterator[Any]:
        if isinstance(value, str) and not search(wanted, value):
            yield ValidationError(f"{value!r} does not match {wanted!r}")

    schema = json.loads(schema_text)
    draft = validators.validator_for(schema)
    timed = validators.extend(draft, {"pattern": pattern})  # type: ignore[no-untyped-call]
    # With `$schema` in place, a `$ref` to the root would bring back the untimed `pattern`.
    schema.pop("$schema", None)
    # An empty registry fetches nothing.
    return timed(schema, registry=Registry())
