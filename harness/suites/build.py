"""A row becomes a task."""

import hashlib
import re
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any

from harness.config.check_kinds import KINDS, is_inside
from harness.config.files import validate
from harness.config.suite import WorkspaceSettings
from harness.errors import UserError
from harness.suites import parts as read
from harness.suites.checks import TaskChecks
from harness.suites.parts import PARTS, is_blank
from harness.suites.reading import Reading
from harness.suites.row import Row
from harness.suites.task import Suite, Task, Workspace
from harness.suites.templates import Template, TemplateError, template, to_text

# A field with one of these in its name may hold the answer, even when no check reads it.
ANSWER_WORDS = re.compile(
    "answer|assert|check|correct|expect|explanation|gold|ideal|label|output|rationale|reference"
    "|rubric|solution|target|test|trigger|truth",
    re.IGNORECASE,
)
_RARE_PARTS = frozenset(("reference", "workspace", "solution_file", "must_not_break"))


class TaskBuilder:
    """Builds the tasks of one suite. `where(*keys)` says where a setting is written."""

    def __init__(self, reading: Reading, folder: Path, where: Callable[..., str]) -> None:
        self._reading = reading
        self._settings = settings = reading.settings
        self._folder = folder
        self._where = where
        sources = [where("checks", at) for at in range(len(settings.checks))]
        self._checks = TaskChecks(reading, folder, sources)
        self._input = _compiled(settings.input, where("input"))
        self._id = _compiled(settings.id, where("id"))
        self._reference = _compiled(settings.reference, where("reference"))
        self._tags = [found for tag in settings.tags if (found := _compiled(tag, where("tags")))]
        self._workspace = self._resolved(settings.workspace, where("workspace"))
        self._solution = self._path(settings.solution_file, where("solution_file"))
        self._workspaces: dict[str, Workspace | None] = {}
        self._visible: dict[tuple[Any, ...], list[str]] = {}
        self._sources: dict[str, str] = {}
        self._repeats: dict[str, int] = {}

    @property
    def columns(self) -> set[str]:
        """The fields that the suite reads by name."""
        templates = (self._input, self._id, self._reference, *self._tags)
        return self._checks.names.union(PARTS, *(each.names for each in templates if each))

    def refuse_single_braces(self, row: Row) -> None:
        """`{question}` inserts nothing, so every task would be the same and none would pass."""
        settings = self._settings
        unfilled = self._input.text if self._input and not self._input.names else ""
        expected = [check.get(kind) for check in settings.checks for kind in ("equals", "contains")]
        for name in row.fields:
            written = f"{{{name}}}"
            if written in expected or (written in unfilled and "{% raw" not in unfilled):
                raise UserError(
                    f"{self._where('checks' if written in expected else 'input')}: {written} "
                    f'inserts no field. Write "{{{{ {name} }}}}", or for that very text '
                    f'"{{% raw %}}{written}{{% endraw %}}".'
                )

    def build(self, row: Row, suite: Suite) -> Task:
        try:
            return self._build(row, suite)
        except TemplateError as error:
            raise UserError(f"{row.source}: {error}.") from None

    def _build(self, row: Row, suite: Suite) -> Task:
        fields, source = row.fields, row.source
        parts = fields if row.parts is None else row.parts
        if plain := self._settings.plain_fields:
            parts = {key: value for key, value in parts.items() if key not in plain}
        text, messages, turns = self._conversation(parts, row)
        own = read.read_checks(parts["checks"], source) if "checks" in parts else ()
        checks = self._checks.build(own, fields, source)
        if isinstance(self._settings.tasks, list):
            self._refuse_stray_checks(row)
        if not checks and not suite.pairwise:
            raise UserError(_no_check(row))
        tags = read.read_tags(parts.get("tags"), source)
        for tag in self._tags:
            tags += read.read_tags(tag.value(fields), source)
        task_id = self._task_id(
            parts, row, suite, f"{text}{messages}{turns}" if messages or turns else text
        )
        visible = {key: fields[key] for key in self._visible_keys(fields)}
        visible["id"], visible["tags"] = task_id, list(tags)
        # Naming all fourteen fields in this call would slow a large load by a tenth.
        task = Task(task_id, suite, source, text, fields, visible, checks, tags, messages, turns)
        task.workspace, task.solution = self._workspace, self._solution
        task.must_not_break = self._settings.must_not_break
        if self._reference or not _RARE_PARTS.isdisjoint(parts):
            self._add_rare_parts(task, parts)
        return task

    def _add_rare_parts(self, task: Task, parts: Mapping[str, Any]) -> None:
        source, shared = task.source, self._reference
        reference = shared.render(task.fields) if shared else parts.get("reference")
        task.reference = None if reference in (None, "") else to_text(reference)
        task.workspace = self._own_workspace(parts.get("workspace"), source)
        task.solution = self._path(parts.get("solution_file"), source) or self._solution
        task.must_not_break |= read.read_flag(parts.get("must_not_break"), "must_not_break", source)

    def _conversation(
        self, parts: Mapping[str, Any], row: Row
    ) -> tuple[str, tuple[Mapping[str, str], ...], tuple[str, ...]]:
        text = self._input.render(row.fields) if self._input else parts.get("input")
        messages = read.read_messages(parts["messages"], row.source) if "messages" in parts else []
        turns = read.read_turns(parts["turns"], row.source) if "turns" in parts else []
        # Another tool's test may be about an empty input. In a table it is a forgotten cell.
        is_meant = row.parts is not None and text is not None and bool(row.fields)
        if (is_blank(text) and not is_meant) or (self._input and self._input.is_unfilled(text)):
            if messages and messages[-1]["role"] == "user":
                text = messages.pop()["content"]
            elif turns:
                text = turns.pop(0)
            else:
                raise UserError(_no_input(row, empty=bool(self._input) or "input" in parts))
        return to_text(text), tuple(messages), tuple(turns)

    def _task_id(self, parts: Mapping[str, Any], row: Row, suite: Suite, content: str) -> str:
        given = self._id.render(row.fields) if self._id else parts.get("id")
        if is_blank(given):
            # From the content and not the position, so that a new row renames no other.
            mark = hashlib.blake2b(content.encode(errors="replace"), digest_size=5).hexdigest()
            task_id = f"{suite.name}-{mark}"
            if task_id in self._sources:
                self._repeats[task_id] = self._repeats.get(task_id, 1) + 1
                task_id += f"-{self._repeats[task_id]}"
        else:
            task_id = to_text(given).strip()
        if task_id in self._sources:
            raise UserError(
                f"{row.source}: the id `{task_id}` is already used at {self._sources[task_id]}. "
                "Rename one, or add `plain_fields: [id]` to the suite."
            )
        self._sources[task_id] = row.source
        return task_id

    def _visible_keys(self, fields: Mapping[str, Any]) -> list[str]:
        shape = (len(self._checks.names), self._checks.reads_all, *fields)
        if shape not in self._visible:
            self._visible[shape] = [key for key in fields if self._is_visible(key)]
        return self._visible[shape]

    def _is_visible(self, key: str) -> bool:
        if self._settings.visible is not None:
            return key in self._settings.visible
        if key in (self._input.names if self._input else ("input",)):
            # A mapping that a check reads too holds both the question and its answer.
            return key not in self._checks.names
        return not (
            self._checks.reads_all
            or key in self._checks.names
            or (self._reference and key in self._reference.names)
            or key in PARTS
            or ANSWER_WORDS.search(key)
        )

    def _refuse_stray_checks(self, row: Row) -> None:
        """A check that is indented as a field would otherwise be ignored."""
        for key in row.fields:
            if key in PARTS or key in self._settings.plain_fields:
                continue
            if (key in KINDS or _is_near_checks(key)) and key not in self.columns:
                raise UserError(
                    f"{row.source}: nothing reads the field `{key}`. If it is a check, list it "
                    f"under `checks:`. If it is data, add `plain_fields: [{key}]` to the suite."
                )

    def _own_workspace(self, value: Any, source: str) -> Workspace | None:
        if is_blank(value):
            return self._workspace
        if (key := repr(value)) not in self._workspaces:
            if isinstance(value, str):
                is_json = value.lstrip().startswith("{")
                value = (
                    read.structured(value, "workspace", source) if is_json else {"folder": value}
                )
            settings = validate(WorkspaceSettings, value, lambda *_: f"{source}, `workspace`")
            self._workspaces[key] = self._resolved(settings, source)
        return self._workspaces[key]

    def _resolved(self, settings: WorkspaceSettings | None, source: str) -> Workspace | None:
        if settings is None:
            return None
        folder = self._path(settings.folder, source)
        if folder and not folder.is_dir():
            raise UserError(f"{source}: the workspace {settings.folder} is a file. Give a folder.")
        files = []
        for place, path in settings.files.items():
            if not is_inside(place):
                raise UserError(
                    f"{source}: {place} is outside the workspace. Give a relative path."
                )
            files.append((self._reading.claim(self._folder / path, source), place))
        return Workspace(folder, settings.ref, settings.setup, tuple(files))

    def _path(self, path: Any, source: str) -> Path | None:
        if is_blank(path):
            return None
        return self._reading.claim(self._folder / str(path).strip(), source)


def _compiled(text: str | None, source: str) -> Template | None:
    try:
        return None if text is None else template(text)
    except TemplateError as error:
        raise UserError(f"{source}: {error}.") from None


@lru_cache(maxsize=1024)
def _is_near_checks(key: str) -> bool:
    return bool(get_close_matches(key.lower(), ["checks", "asserts"], cutoff=0.8))


def _no_input(row: Row, *, empty: bool) -> str:
    if empty:
        return f"{row.source}: the input is empty. Fill it in, or remove the row."
    return (
        f"{row.source}: no field `input`. The fields are {', '.join(row.fields)}. Rename one, or "
        'write a suite file with `tasks: FILE` and `input: "{{ field }}"`.'
    )


def _no_check(row: Row) -> str:
    return (
        f"{row.source}: the task has no check, so it cannot fail. The fields are "
        f"{', '.join(row.fields)}. Give it `checks`, or write a suite file with `tasks: FILE` and "
        '`checks: [{contains: "{{ field }}"}]`.'
    )
