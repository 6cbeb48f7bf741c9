"""A skill's evals.json, and lists of prompts that should or should not load a skill."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from harness.config.check_kinds import as_list, is_inside
from harness.config.files import read_text
from harness.config.yaml_document import Document
from harness.errors import UserError
from harness.suites.documents import list_rows, read_document
from harness.suites.foreign.assertions import EQUIVALENTS, Refusals, Unsupported, to_check
from harness.suites.parts import read_flag
from harness.suites.reading import Reading
from harness.suites.row import Row

PROMPT_KEYS = ("prompt", "query", "input")
ASSERTION_KEYS = ("expectations", "assertions", "expected_behavior")
PROSE_KEYS = ("text", "description", "assertion", "criterion", "check")
VALUE_KEYS = ("value", "values", "pattern", "expected")
# An assertion with one of these is meant for a program, and a judge is no equivalent.
OPERAND_KEYS = (*VALUE_KEYS, "expect", "path", "file", "target", "command", "script", "flags")
LIST_KEYS = ("evals", "cases", "test_cases", "queries", "tests")
TRIGGER_LISTS = {"should_trigger": True, "should_not_trigger": False, "shouldnt_trigger": False}


def read(document: Document, path: Path, reading: Reading) -> list[Row] | None:
    """None when the document is no such file."""
    top = document.data if isinstance(document.data, dict) else {}
    rows = list(_rows(document, top))
    keys = {key for row in rows[:20] for key in row.fields} - {*reading.settings.plain_fields}
    if keys.isdisjoint(PROMPT_KEYS) or "checks" in keys:
        return None
    routing = "expected_skill" if "expected_skill" in keys else "expected"
    is_routing = routing in keys and (routing != "expected" or "trigger" in path.name.lower())
    is_evals = "evals" in top or not keys.isdisjoint(ASSERTION_KEYS)
    if not (is_routing or is_evals or "should_trigger" in keys):
        return None
    skill = _skill_name(top, path, reading) if "should_trigger" in keys else None
    refusals = Refusals()
    for row in rows:
        fields = row.fields
        checks = list(_graded(row, refusals))
        reading.partial_credit |= len(checks) > 1
        if "should_trigger" in fields:
            loads = read_flag(fields["should_trigger"], "should_trigger", row.source)
            name = skill or _skill_name(top, path, reading)
            checks.append({"used_skill" if loads else "not_used_skill": name})
        elif is_routing and routing in fields:
            expected = fields[routing]
            checks.append({"used_skill": expected} if expected else {"not_used_skill": "*"})
        row.parts = {
            "id": fields.get("id"),
            "input": _first(fields, PROMPT_KEYS),
            "tags": fields.get("tags"),
            "checks": checks,
            "workspace": _workspace(row, path),
        }
    refusals.raise_any()
    return rows


def _rows(document: Document, top: Mapping[str, Any]) -> Iterator[Row]:
    for key, loads in TRIGGER_LISTS.items():
        if isinstance(top.get(key), list):
            for row in list_rows(document, top[key]):
                yield Row(row.fields | {"should_trigger": loads}, f"{row.source} of {key}")
    items = _first(top, LIST_KEYS) if top else document.data
    if isinstance(items, list):
        yield from list_rows(document, items)


def _first(mapping: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    return next((mapping[key] for key in keys if mapping.get(key)), None)


def _graded(row: Row, refusals: Refusals) -> Iterator[dict[str, Any]]:
    """Each assertion in words is a criterion for the judge."""
    expected = row.fields.get("expected_output")
    reference = {"reference": expected} if isinstance(expected, str) and expected.strip() else {}
    lists = [row.fields.get(key) or [] for key in ASSERTION_KEYS]
    assertions = [item for each in lists for item in as_list(each)]
    if reference and not assertions:
        yield {"rubric": f"The result fits this description: {expected}"}
    for assertion in assertions:
        try:
            check = _check(assertion, row.source)
            yield check | reference if "rubric" in check else check
        except Unsupported as error:
            refusals.add(error, row.source)


def _check(assertion: Any, source: str) -> dict[str, Any]:
    if not isinstance(assertion, dict):
        return {"rubric": assertion}
    kind = str(assertion.get("type", "")).replace("_", "-")
    weight = {"weight": assertion["weight"]} if "weight" in assertion else {}
    operands = {key: assertion[key] for key in assertion if key in OPERAND_KEYS}
    if not operands and "text" in assertion and kind.removeprefix("not-") in EQUIVALENTS:
        operands = {"value": assertion["text"]}
    if not operands and (prose := _first(assertion, PROSE_KEYS if kind else (*PROSE_KEYS, "name"))):
        return {"rubric": prose, **weight}
    if not kind:
        raise Unsupported(f"an assertion with the keys {', '.join(assertion)}")
    if kind.removeprefix("not-") not in EQUIVALENTS:
        raise Unsupported(f"the assertion `{assertion['type']}`")
    values = {"value" if key in VALUE_KEYS else key: value for key, value in operands.items()}
    return to_check({"type": kind, **values, **weight}, source)


def _workspace(row: Row, path: Path) -> dict[str, Any] | None:
    """An eval's `files` are relative to the skill, which holds the evals' folder."""
    names = row.fields.get("files") or []
    if not isinstance(names, list) or not all(map(is_inside, names)):
        raise UserError(f"{row.source}: `files` should list paths inside the skill's folder.")
    skill, beside = path.parent.parent, path.parent
    files = {
        name: str((beside if os.path.lexists(beside / name) else skill) / name) for name in names
    }
    return {"files": files} if files else None


def _skill_name(top: Mapping[str, Any], path: Path, reading: Reading) -> str:
    if name := reading.settings.skill or _first(top, ("skill_name", "skill")):
        return str(name)
    for folder in path.parents[:2]:
        if (folder / "SKILL.md").is_file():
            named = re.search(r"(?m)^name:[ \t\"']*([\w.:-]+)", read_text(folder / "SKILL.md"))
            return named[1] if named else folder.name
    if (evals := path.with_name("evals.json")).is_file():
        data = read_document(evals, reading.name(evals)).data
        if isinstance(data, dict) and data.get("skill_name"):
            return str(data["skill_name"])
    raise UserError(
        f"{reading.name(path)}: nothing says which skill these prompts should load. Write a suite "
        f"file with `tasks: {path.name}` and `skill: NAME`."
    )
