"""The tasks of one file: a suite file, a data file with its own checks, or another tool's."""

from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches
from itertools import chain, islice
from pathlib import Path

from harness.config.files import validate
from harness.config.suite import SuiteSettings, TaskSource
from harness.config.yaml_document import Document
from harness.errors import UserError
from harness.suites.build import TaskBuilder
from harness.suites.columnar import hub_rows
from harness.suites.documents import DOCUMENTS, document_rows, list_rows, read_document
from harness.suites.foreign import harbor, promptfoo, skill_evals
from harness.suites.reading import Reading, shown
from harness.suites.row import Row, respelled
from harness.suites.rows import format_of, read_rows
from harness.suites.selection import by_tags, sampled
from harness.suites.task import Suite, Task


def read_suite(path: Path, name: str, root: Path, paths: set[Path]) -> list[Task]:
    """Adds to `paths` all that the suite names, as far as it could be read."""
    paths.add(path)
    data = None
    document = Document(shown(path, root), None)
    if format_of(path) in DOCUMENTS and not path.is_dir():
        data = read_document(path, document.name)
    if data and _is_suite_file(data.data):
        document, data = data, None
        given = {key: value for key, value in document.data.items() if value is not None}
        if isinstance(given.get("tasks"), str):
            paths.add(path.parent / given["tasks"])
        settings = validate(SuiteSettings, given, document.source)
    else:
        settings = SuiteSettings(tasks=TaskSource(file=path.name))
    reading = Reading(root, paths, settings)
    builder = TaskBuilder(reading, path.parent, document.source)
    rows = _rows(reading, path.parent, document, builder.columns, data)
    first = list(islice(rows, 1))
    if not first:
        raise UserError(f"{document.source('tasks')}: holds no tasks. Add some, or remove it.")
    builder.refuse_single_braces(first[0])
    suite = Suite(
        name=name,
        folder=path.parent,
        score=settings.score or ("mean" if reading.partial_credit else "all"),
        pairwise=settings.pairwise,
        agent_network=settings.network.agent,
        check_network=settings.network.checks,
        first_move_only=settings.first_move_only,
        notes=tuple(reading.notes),
    )
    tasks = [builder.build(row, suite) for row in chain(first, rows)]
    tasks = by_tags(tasks, settings.only, settings.skip, document.source("only"))
    return sampled(tasks, settings.sample, settings.seed)


def _is_suite_file(data: object) -> bool:
    """A misspelt `tasks` counts, so that the error can name it."""
    if not isinstance(data, dict):
        return False
    keys = [key.lower() for key in data]
    return "checks" in keys or bool(get_close_matches("tasks", keys, cutoff=0.8))


def _rows(
    reading: Reading,
    folder: Path,
    document: Document,
    columns: Collection[str],
    data: Document | None,
) -> Iterator[Row]:
    """`data` is the file of tasks, when it has been read already."""
    source, where = reading.settings.tasks, document.source("tasks")
    if isinstance(source, list):
        return respelled(list_rows(document, document.data["tasks"]), columns)
    if source.hub:
        if (folder / source.hub).is_dir():
            reading.claim(folder / source.hub, where)
        return respelled(hub_rows(source, folder, where), columns)
    path = reading.claim(folder / str(source.file), where)
    if path.is_dir():
        return iter(harbor.read(path, reading))
    rows: Iterable[Row]
    if format_of(path) in DOCUMENTS:
        data = data or read_document(path, reading.name(path), source.encoding)
        if not source.key and (foreign := _foreign_rows(data, path, reading)) is not None:
            return iter(foreign)
        rows = respelled(document_rows(data, source.key), columns)
    else:
        columns = {*columns, *promptfoo.COLUMNS}
        rows = read_rows(path, reading.name(path), columns=columns, options=source)
    return promptfoo.converted(rows, path.parent, reading)


def _foreign_rows(data: Document, path: Path, reading: Reading) -> list[Row] | None:
    if promptfoo.is_config(data.data):
        return promptfoo.read_config(data, path.parent, reading)
    return skill_evals.read(data, path, reading)
