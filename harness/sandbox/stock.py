"""Copies of a large template, for where there is no overlay. A used one is put right and reused."""

import asyncio
import os
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from harness.errors import Outage
from harness.sandbox.folders import remove_tree, walk
from harness.sandbox.process import run_process
from harness.sandbox.spares import FOLDER, Labels, Spare

if TYPE_CHECKING:
    from harness.sandbox.sandbox import Sandbox

# A reflink shares blocks until one side writes, on the file systems that have them.
COPY = ["cp", "-a", "--reflink=auto"] if sys.platform == "linux" else ["cp", "-cpR"]


async def copy_tree(source: Path, target: Path, env: Mapping[str, str]) -> None:
    done = await run_process([*COPY, f"{source.absolute()}/.", "."], cwd=target, env=env)
    if done.code:
        raise Outage(done.failure("copying the workspace"))


class Stock:
    def __init__(self, sandbox: "Sandbox", template: Path) -> None:
        self._sandbox, self._template = sandbox, template
        self._shelf = template.with_name(f"{template.name}.spares")
        self._idle: list[Spare] = []

    async def lend(self, workspace: Path) -> Spare:
        spare = self._idle.pop() if self._idle else Spare(self._sandbox.new_folder(), self._shelf)
        if not await asyncio.to_thread(self._put_right, spare):
            spare.files.mkdir()
            await copy_tree(self._template, spare.files, self._sandbox.env)
            await asyncio.to_thread(lambda: spare.seal(self._wanted, self._wanted))
        spare.files.rename(workspace)
        return spare

    def take_back(self, spare: Spare, workspace: Path) -> None:
        with suppress(OSError):  # an unconfined agent can remove its workspace
            workspace.rename(spare.files)
            self._idle.append(spare)

    def shelve(self) -> None:
        with suppress(OSError):  # the template has been dropped
            self._shelf.mkdir(exist_ok=True)
            for spare in self._idle:
                spare.shelve(self._shelf)

    def _put_right(self, spare: Spare) -> bool:
        """Whether it is now as the template. If not, its files are gone."""
        if not os.path.lexists(spare.files):
            return False
        try:
            missing = spare.strip(self._wanted)
            for name in missing:
                if self._wanted[name] == FOLDER:
                    (spare.files / name).mkdir()
                else:
                    shutil.copy2(self._template / name, spare.files / name, follow_symlinks=False)
            for name, status in reversed(self._folders):
                os.utime(f"{spare.files}/{name}", ns=(status.st_atime_ns, status.st_mtime_ns))
                os.chmod(f"{spare.files}/{name}", status.st_mode)  # noqa: PTH101
        except OSError:  # such as a pipe, which only `cp` can copy
            remove_tree(spare.files)
            return False
        spare.seal(self._wanted, missing)
        return True

    @cached_property
    def _wanted(self) -> Labels:
        # A template never changes, but one may be built again under the same name.
        built = str(self._template.stat().st_ctime_ns)
        return {
            name: FOLDER if entry.is_dir(follow_symlinks=False) else built
            for name, entry in walk(self._template)
        }

    @cached_property
    def _folders(self) -> list[tuple[str, os.stat_result]]:
        names = [name for name, label in self._wanted.items() if label == FOLDER]
        return [(name, (self._template / name).stat()) for name in (".", *names)]
