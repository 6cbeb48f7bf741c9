"""The read-only folders from which arms run."""

import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from harness.changes.arm import Arm
from harness.changes.repository import EXECUTABLE, REGULAR, SUBMODULE, Entry
from harness.changes.resolve import READS_ONLY_NAMED_FILES
from harness.changes.tree import is_within
from harness.probing.project import Project
from harness.sandbox.folders import open_up
from harness.sandbox.spares import FOLDER, Spare
from harness.scratch import scratch_folder
from harness.store.database import STORE_FOLDER
from harness.trials.bench import WORKSPACES

# Fewer than this are written anew as fast as a kept copy is checked.
FEWEST_KEPT_FILES = 50
READ_ONLY = {REGULAR: 0o444, EXECUTABLE: 0o555, SUBMODULE: 0o555, FOLDER: 0o555}


@contextmanager
def in_folders(project: Project, arms: Sequence[Arm]) -> Iterator[list[Arm]]:
    """The same arms, each with a `folder` that lasts as long as this context."""
    with scratch_folder("harness-arms-") as scratch:
        exports: list[_Export] = []
        placed = []
        for arm in arms:
            files = _needed(arm)
            # Trials can write only to a folder whose path they are given.
            twins = (e for e in exports if e.files == files and not (e.exposed or _exposed(arm)))
            if not (export := next(twins, None)):
                exports.append(export := _Export(project, arm, files, scratch / str(len(exports))))
            placed.append(replace(arm, folder=export.spare.files))
        with ThreadPoolExecutor(os.process_cpu_count()) as threads:
            list(threads.map(_Export.fill, exports))
        try:
            yield placed
        finally:
            for export in exports:
                export.keep()


def _exposed(arm: Arm) -> bool:
    agent = arm.settings.agent
    return agent.kind not in READS_ONLY_NAMED_FILES or bool(agent.patches)


def _needed(arm: Arm) -> Mapping[str, Entry]:
    if _exposed(arm):
        return arm.files
    skills = [] if arm.settings.agent.kind == "chat" else arm.skills.values()
    laid = {*arm.settings.files, *(skill.folder or "." for skill in skills)}
    return {path: entry for path, entry in arm.files.items() if is_within(path, laid)}


class _Export:
    def __init__(self, project: Project, arm: Arm, files: Mapping[str, Entry], folder: Path):
        self.files, self.exposed = files, _exposed(arm)
        self._repo, self._folders = project.repo, _folders_of(files)
        self._is_kept = len(files) >= FEWEST_KEPT_FILES
        shelf = project.root / STORE_FOLDER / WORKSPACES / "arms" if self._is_kept else None
        folder.mkdir()
        self.spare = Spare(folder, "whole" if self.exposed else "named", shelf)

    def fill(self) -> None:
        repo, spare, files = self._repo, self.spare, self.files
        rules = repo.checkout_rules(files) if self._is_kept else ""
        wanted = dict.fromkeys(self._folders, FOLDER)
        wanted |= {path: f"{mode} {blob} {rules}" for path, (mode, blob) in files.items()}
        missing = [path for path in spare.strip(wanted) if path in files]
        repo.export(files, spare.files, only=missing)
        for path in (*missing, *self._folders, "."):
            if mode := READ_ONLY.get(files[path].mode if path in files else FOLDER):
                os.chmod(f"{spare.files}/{path}", mode)  # noqa: PTH101
        if self._is_kept:
            spare.seal(wanted, missing)

    def keep(self) -> None:
        """With writable folders, so that `rm -r` and `git clean` can remove it."""
        with suppress(OSError):  # an unconfined trial can remove them
            for path in (".", *self._folders):
                open_up(self.spare.files / path)
            self.spare.shelve()


def _folders_of(files: Mapping[str, Entry]) -> list[str]:
    folders = set()
    for path in files:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return sorted(folders)
