"""Copies of large templates, for where there is no overlay. A used one is put right and reused."""

import asyncio
import os
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from harness.digest import digest
from harness.errors import Outage
from harness.sandbox.folders import remove_tree, walk
from harness.sandbox.process import run_process
from harness.sandbox.spares import FOLDER, MOST_SHELVED, Spare

if TYPE_CHECKING:
    from harness.sandbox.box import Box
    from harness.sandbox.sandbox import Sandbox

# A reflink shares blocks until one side writes, on the file systems that have them.
COPY = ["cp", "-a", "--reflink=auto"] if sys.platform == "linux" else ["cp", "-cpR"]


async def copy_tree(source: Path, target: Path, env: Mapping[str, str]) -> None:
    done = await run_process([*COPY, f"{source.absolute()}/.", "."], cwd=target, env=env)
    if done.code:
        raise Outage(done.failure("copying the workspace"))


class Stock:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._originals: dict[Path, _Original] = {}
        self._lent: dict[Box, Spare] = {}
        self._idle: list[Spare] = []
        self._most_lent = 0

    async def lend(self, template: Path, box: Box) -> None:
        if template not in self._originals:
            self._originals[template] = _Original(template)
        original = self._originals[template]
        if spare := next((each for each in self._idle if each.kind == original.kind), None):
            self._idle.remove(spare)
        else:
            spare = Spare(self._sandbox.new_folder(), original.kind, template.parents[1] / "trials")
        if not await asyncio.to_thread(original.put_right, spare):
            spare.files.mkdir()
            await copy_tree(template, spare.files, self._sandbox.env)
            await asyncio.to_thread(lambda: spare.seal(original.labels, original.labels))
        spare.files.rename(box.workspace)
        self._lent[box] = spare
        self._most_lent = max(self._most_lent, len(self._lent))

    def take_back(self, box: Box) -> None:
        """No more copies wait than were ever in use at once. The oldest goes with the box."""
        if spare := self._lent.pop(box, None):
            with suppress(OSError):  # an unconfined agent can remove its workspace
                box.workspace.rename(spare.files)
                self._idle.append(spare)
                if len(self._idle) > self._most_lent:
                    self._idle.pop(0).folder.rename(box.workspace)

    def shelve(self) -> None:
        """Without what trials wrote, which may be large or hold a secret."""
        originals = {each.kind: each for each in self._originals.values()}
        for spare in self._idle[-MOST_SHELVED:]:
            with suppress(OSError):  # keeping a copy only saves time
                spare.strip(originals[spare.kind].labels)
                spare.shelve()


class _Original:
    def __init__(self, template: Path) -> None:
        self._template = template
        # A template never changes, but one may be built again under the same name.
        self.kind = digest(template, template.stat().st_ctime_ns)

    @cached_property
    def labels(self) -> dict[str, str]:
        """Parents come first."""
        return {
            name: FOLDER if entry.is_dir(follow_symlinks=False) else "file"
            for name, entry in walk(self._template)
        }

    @cached_property
    def _folders(self) -> list[tuple[str, os.stat_result]]:
        names = [name for name, label in self.labels.items() if label == FOLDER]
        return [(name, (self._template / name).stat()) for name in (".", *names)]

    def put_right(self, spare: Spare) -> bool:
        """Whether it is now as the template. If not, its files are gone."""
        if not os.path.lexists(spare.files):
            return False
        try:
            missing = spare.strip(self.labels)
            for name in missing:
                if self.labels[name] == FOLDER:
                    (spare.files / name).mkdir()
                else:
                    shutil.copy2(self._template / name, spare.files / name, follow_symlinks=False)
            for name, status in reversed(self._folders):
                os.utime(f"{spare.files}/{name}", ns=(status.st_atime_ns, status.st_mtime_ns))
                os.chmod(f"{spare.files}/{name}", status.st_mode)  # noqa: PTH101
        except OSError:  # such as a pipe, which only `cp` can copy
            remove_tree(spare.files)
            return False
        spare.seal(self.labels, missing)
        return True
