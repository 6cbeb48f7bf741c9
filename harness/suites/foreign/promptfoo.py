"""promptfoo's tests: a CSV with `__expected`, a list of test cases, or a whole config."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from harness.config.check_kinds import as_list
from harness.config.yaml_document import MAX_NESTING, Document
from harness.errors import UserError
from harness.suites.documents import DOCUMENTS, list_rows, read_document
from harness.suites.foreign.assertions import Refusals, Unsupported, from_cell, to_check
from harness.suites.foreign.promptfoo_files import Files, chat_messages, expect
from harness.suites.reading import Reading
from harness.suites.row import Row
from harness.suites.rows import format_of, read_rows
from harness.suites.templates import TemplateError, template, to_text

COLUMNS = ("__expected", "__description", "__prefix", "__suffix")
_TEST_KEYS = {"vars", "assert", "description", "metadata", "options", "provider", "providers"}
# These choose a judge or steer promptfoo's own runner. They do not change what passes.
_HARMLESS_OPTIONS = {"provider", "runSerially", "disableVarExpansion", "disableConversationVar"}


def is_config(data: object) -> bool:
    if not isinstance(data, dict):
        return False
    if data.keys() & {"tests", "scenarios"} and data.keys() & {
        "prompts",
        "providers",
        "defaultTest",
    }:
        return True
    tests = data.get("tests")
    return isinstance(tests, list) and any(isinstance(t, dict) and _is_test(t) for t in tests)


def converted(rows: Iterable[Row], folder: Path, reading: Reading) -> Iterator[Row]:
    """The rows as tasks if they are promptfoo's tests, else as they are."""
    rows = iter(rows)
    first = list(islice(rows, 1))
    if not first or not _is_test(first[0].fields):
        return chain(first, rows)
    converter = _Converter(Files(folder, reading, Document("", None)), {}, None)
    return iter(converter.convert(chain(first, rows)))


def read_config(document: Document, folder: Path, reading: Reading) -> list[Row]:
    config, files = document.data, Files(folder, reading, document)
    defaults = files.value(config.get("defaultTest") or {}, document.source("defaultTest"))
    prompt = None if reading.settings.input else files.first_prompt(config.get("prompts"))
    tests = list(_tests(config.get("tests"), files, document))
    for scenario in files.listed(config.get("scenarios"), document.source("scenarios")):
        scenario = expect(scenario, dict, "a scenario", document.name)
        for shared in files.listed(scenario.get("config"), document.name) or [{}]:
            for test in _tests(scenario.get("tests"), files, document):
                tests.append(Row(_merged(shared, _as_test(test), test.source), test.source))
    return _Converter(files, defaults, prompt).convert(tests)


def _is_test(fields: Mapping[str, Any]) -> bool:
    return (
        isinstance(fields.get("vars"), dict)
        or isinstance(fields.get("assert"), list)
        or any(key.lower().startswith("__expected") for key in fields)
    )


def _tests(tests: Any, files: Files, document: Document) -> Iterator[Row]:
    """Inline tests, and those of the files that are named among them."""
    items = as_list(tests)
    for item, row in zip(filter(None, items), list_rows(document, items), strict=False):
        if not isinstance(item, str):
            for test in files.listed(row.fields, row.source):
                yield Row(expect(test, dict, "a test", row.source), row.source)
            continue
        for path in files.matching(item, row.source):
            name = files.reading.name(path)
            if format_of(path) in DOCUMENTS:
                other = read_document(path, name)
                yield from list_rows(other, files.listed(other.data, name))
            else:
                yield from read_rows(path, name, columns=COLUMNS)


def _as_test(row: Row) -> dict[str, Any]:
    """A row of a table in the shape of a test case."""
    if row.fields.keys() & {"vars", "assert"} or row.fields.keys() <= _TEST_KEYS:
        return row.fields
    test: dict[str, Any] = {"vars": {}, "assert": [], "options": {}, "metadata": {}}
    for column, cell in row.fields.items():
        key = column.removeprefix("__").lower()
        if not column.startswith("__"):
            test["vars"][column] = cell
        elif not (cell := str("" if cell is None else cell)).strip() or key == "metric":
            continue
        elif key.startswith("expected"):
            test["assert"].append(from_cell(cell))
        elif key in ("prefix", "suffix"):
            test["options"][key] = cell
        elif key.startswith("metadata:"):
            items = re.split(r"(?<!\\),", cell) if key.endswith("[]") else [cell]
            name = key.removeprefix("metadata:").removesuffix("[]")
            test["metadata"][name] = [item.replace("\\,", ",") for item in items]
        else:
            test[key] = cell
    return test


def _merged(defaults: Any, test: dict[str, Any], source: str) -> dict[str, Any]:
    defaults = expect(defaults, dict, "the default test", source)
    merged: dict[str, Any] = defaults | test

    def both(key: str, kind: type[Any]) -> list[Any]:
        return [
            expect(side.get(key) or kind(), kind, f"`{key}`", source) for side in (defaults, test)
        ]

    for key in ("vars", "options", "metadata"):
        shared, own = both(key, dict)
        merged[key] = shared | own
    shared, own = both("assert", list)
    alone = merged["options"].pop("disableDefaultAsserts", False)
    return merged | {"assert": own if alone else shared + own}


class _Converter:
    def __init__(self, files: Files, defaults: Any, prompt: Any) -> None:
        self._files = files
        self._defaults = defaults
        self._prompt = prompt
        self._refusals = Refusals()

    def convert(self, rows: Iterable[Row]) -> list[Row]:
        tasks = [self._task(row) for row in rows]
        self._refusals.raise_any()
        return tasks

    def _task(self, row: Row) -> Row:
        source, test = row.source, _as_test(row)
        if isinstance(test.get("vars"), str):
            test = test | {"vars": self._files.load(test["vars"], source)}
        test = _merged(self._defaults, test, source)
        options = test["options"]
        unknown = (test.keys() - _TEST_KEYS) | (options.keys() - _HARMLESS_OPTIONS)
        for key in sorted(unknown - {"prefix", "suffix"}):
            self._refusals.add(f"the test's `{key}`", source)
        fields = {key: self._files.value(value, source) for key, value in test["vars"].items()}
        parts = {"checks": list(self._checks(test["assert"], source)), "tags": _tags(test)}
        if not self._files.reading.settings.input:
            try:
                parts |= self._asked(fields, options)
            except TemplateError as error:
                raise UserError(f"{source}: in the prompt, {error}.") from None
        return Row(fields, source, parts)

    def _checks(
        self, assertions: list[Any], source: str, depth: int = 0
    ) -> Iterator[dict[str, Any]]:
        if depth > MAX_NESTING:
            raise UserError(f"{source}: an `assert-set` refers to itself. Remove its `$ref`.")
        for entry in assertions:
            for assertion in self._files.listed(entry, source):
                assertion = expect(assertion, dict, "an assertion", source)
                if assertion.get("type") == "assert-set" and "threshold" not in assertion:
                    inner = expect(assertion.get("assert"), list, "`assert`", source)
                    yield from self._checks(inner, source, depth + 1)
                    continue
                try:
                    check = to_check(assertion, source)
                    if str(assertion.get("value")).startswith("file://"):
                        value = self._files.value(assertion["value"], source)
                        check = to_check(assertion | {"value": value}, source)
                    yield check
                except Unsupported as error:
                    self._refusals.add(error, source)

    def _asked(self, fields: dict[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
        if isinstance(self._prompt, list):
            return {
                "messages": [
                    message | {"content": template(str(message.get("content"))).render(fields)}
                    for message in self._prompt
                ]
            }
        if self._prompt:
            text = template(self._prompt).render(fields)
            if self._prompt.startswith("[") and (messages := chat_messages(text)):
                return {"messages": messages}
        elif len(fields) == 1:
            text = to_text(*fields.values())
        else:
            text = "\n".join(f"{key}: {to_text(value)}" for key, value in fields.items())
            self._files.reading.note(
                "No prompt is given, so each input lists the test's variables. To word it, write "
                "a suite file with `tasks` and `input`."
            )
        return {"input": f"{options.get('prefix') or ''}{text}{options.get('suffix') or ''}"}


def _tags(test: Mapping[str, Any]) -> list[str]:
    return [
        str(item) if key == "tags" else f"{key}:{item}"
        for key, value in test["metadata"].items()
        for item in as_list(value)
        if not isinstance(item, dict | list)
    ]
