"""Fills a workspace from a template, by the cheapest way that shares nothing writable."""

import asyncio
import json
import os
import stat
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from harness.sandbox.folders import copy_small_tree, walk
from harness.sandbox.repository import commit_folder
from harness.sandbox.stock import copy_tree

if TYPE_CHECKING:
    from harness.sandbox.box import Box
    from harness.sandbox.sandbox import Sandbox

# Up to this size, a template is copied faster than a process can start.
FEW_FILES, FEW_BYTES = 20, 2**20
# Up to this size it is still copied, since an overlay cannot rename a folder in one step.
SOME_FILES, SOME_BYTES = 500, 32 * 2**20


class Cloner:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._sizes: dict[Path, tuple[int, int]] = {}
        self._repositories: dict[Path | None, Path] = {}
        self._committing = asyncio.Lock()

    async def clone(self, template: Path, box: Box) -> None:
        files, size = self._size(template)
        large = files > SOME_FILES or size > SOME_BYTES
        sandbox = self._sandbox
        if large and sandbox.confined and sandbox.mounter.overlay(template.absolute(), box.folder):
            box.workspace = sandbox.mounter.from_outside(box.workspace)
            box.enter = sandbox.mounter.enter
        elif files <= FEW_FILES and size <= FEW_BYTES:
            copy_small_tree(template, box.workspace)
        elif large:
            await sandbox.stock.lend(template, box)
        else:
            await copy_tree(template, box.workspace, sandbox.env)
        if not sandbox.confined:
            _relocate(template, box.workspace)

    async def repository(self, template: Path | None) -> Path:
        """A git folder whose one commit holds the template."""
        async with self._committing:
            if template not in self._repositories:
                folder = self._sandbox.new_folder()
                await asyncio.to_thread(commit_folder, template or folder, folder / ".git")
                self._repositories[template] = folder / ".git"
        return self._repositories[template]

    def _size(self, template: Path) -> tuple[int, int]:
        if template not in self._sizes:
            entries = [entry for _, entry in islice(walk(template), SOME_FILES + 1)]
            size = sum(entry.stat(follow_symlinks=False).st_size for entry in entries)
            self._sizes[template] = len(entries), size
        return self._sizes[template]


def note_paths(built: Path, template: Path) -> None:
    """Note the files in which a set-up step wrote the path of the folder that it ran in.

    Without a sandbox each workspace has another path, and a virtual environment would otherwise
    go on running the code of a folder that is gone.
    """
    path = os.fsencode(built)
    files = [name for name, entry in walk(built, {".git"}) if path in _text_of(Path(entry))]
    _notes(template).write_text(json.dumps({"path": str(built), "files": files}))


def _relocate(template: Path, workspace: Path) -> None:
    if not _notes(template).exists():
        return
    notes = json.loads(_notes(template).read_text())
    for name in notes["files"]:
        file = workspace / name
        text = _text_of(file).replace(os.fsencode(notes["path"]), os.fsencode(workspace))
        mode = file.lstat().st_mode
        file.unlink()
        if stat.S_ISLNK(mode):
            file.symlink_to(os.fsdecode(text))
        else:
            file.write_bytes(text)
            file.chmod(mode)


def _notes(template: Path) -> Path:
    return template.with_name(f"{template.name}.paths")


def _text_of(path: Path) -> bytes:
    if path.is_symlink():
        return os.fsencode(path.readlink())
    if not path.is_file() or path.stat().st_size > FEW_BYTES:
        return b""
    data = path.read_bytes()
    return b"" if b"\0" in data else data
