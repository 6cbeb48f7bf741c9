"""All the tasks of a probe."""

import gc
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from harness.config.files import read_text
from harness.errors import UserError
from harness.suites.discovery import find_files, suite_name
from harness.suites.reading import shown
from harness.suites.rows import format_of
from harness.suites.suite_file import read_suite
from harness.suites.task import Measurement, Task


@dataclass
class LoadedSuite:
    name: str
    file: str
    tasks: list[Task] = field(default_factory=list)
    paths: set[Path] = field(default_factory=set)
    error: str | None = None


def load_suites(root: Path, names: Sequence[str] | None) -> Measurement:
    """`names` are files, folders or globs, relative to `root`. None means all in suites/."""
    suites = load_each(root, names)
    for suite in suites:
        if suite.error:
            raise UserError(suite.error)
    tasks = [task for suite in suites for task in suite.tasks]
    return Measurement(tasks, frozenset().union(*(suite.paths for suite in suites)))


def load_each(root: Path, names: Sequence[str] | None) -> list[LoadedSuite]:
    """Every suite, with its tasks or its error. A file that a suite names is part of that suite."""
    root = root.absolute()
    files = find_files(root, names)
    loaded: dict[Path, LoadedSuite] = {}
    owners: dict[Path, Path] = {}
    # Suite files come first, so that their data and fixtures are seldom opened as suites.
    for path in sorted(files, key=lambda path: not _is_yaml(path)):
        if not _is_part(path, owners, named=files[path]):
            name = suite_name(path, root, {suite.name for suite in loaded.values()})
            loaded[path] = _load(path, name, root, named=files[path])
            owners |= dict.fromkeys(loaded[path].paths - {path, *path.parents}, path)
            if loaded[path].error and _is_yaml(path):
                owners |= dict.fromkeys(_mentioned(path, files), path)
    suites = [suite for path, suite in loaded.items() if not _is_part(path, owners, files[path])]
    suites = suites or list(loaded.values())  # suite files that name each other
    _separate_ids(suites)
    return suites


def _is_yaml(path: Path) -> bool:
    return format_of(path) in (".yaml", ".yml")


def _mentioned(broken: Path, files: Iterable[Path]) -> list[Path]:
    """The data that a broken suite file meant to name. An error about that would mislead."""
    with suppress(UserError):
        text = read_text(broken)
        return [file for file in files if file.name in text and not _is_yaml(file)]
    return []


def _is_part(path: Path, owners: dict[Path, Path], named: bool) -> bool:
    places = [path] if named else [path, *path.parents]
    return any(owners.get(place, path) != path for place in places)


def _load(path: Path, name: str, root: Path, *, named: bool) -> LoadedSuite:
    suite = LoadedSuite(name, shown(path, root))
    try:
        with _collector_paused():
            suite.tasks = read_suite(path, name, root, suite.paths)
    except UserError as error:
        suite.error = str(error)
        if not named and path.is_file() and not _is_yaml(path):
            suite.error += f"\nIf {path.name} is not a suite, move it into a fixtures/ folder."
    return suite


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Rows hold no cycles, and searching them for some takes a third of a large load."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        # This moves them to the oldest generation, which spares two searches of all of them.
        gc.freeze()
        gc.unfreeze()
        if was_enabled:
            gc.enable()


def _separate_ids(suites: list[LoadedSuite]) -> None:
    """An id that several suites use gets each suite's name in front."""
    while len(suites) > 1:
        counts = Counter(task.id for suite in suites for task in suite.tasks)
        if len(counts) == counts.total():
            return
        for suite in suites:
            for task in suite.tasks:
                if counts[task.id] > 1:
                    task.id = f"{suite.name}/{task.id}"
                    task.visible = {**task.visible, "id": task.id}
