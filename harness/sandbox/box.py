"""One trial's workspace and home, and the programs that run in them."""

import asyncio
import os
import posixpath
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from harness.sandbox import folders
from harness.sandbox.bubblewrap import PLACES
from harness.sandbox.edits import Snapshot
from harness.sandbox.janitor import MARK
from harness.sandbox.process import CANNOT_RUN, Finished, run_process
from harness.sandbox.repository import ignore_pattern

if TYPE_CHECKING:
    from harness.sandbox.sandbox import Sandbox

GIT_IGNORES = ".git/info/exclude"


class Box:
    def __init__(self, sandbox: Sandbox, folder: Path, template: Path | None) -> None:
        self._sandbox = sandbox
        self._template = template
        self._laid: list[str] = []
        self._replaced: list[str] = []
        self._snapshot: Snapshot | None = None
        self.folder = folder
        """Holds the three folders that programs may write. They do not see the rest of it."""
        for name in PLACES:
            (folder / name).mkdir()
        self.workspace = folder / "workspace"
        """Never resolve this path: an overlay is reached through a link in /proc."""
        self.home = folder / "home"
        self.enter: Sequence[str] = ()
        """The command that enters the namespace in which this box's mounts were made."""
        self.inside_workspace = self.path_of(self.workspace, PLACES["workspace"])
        self.inside_home = self.path_of(self.home, PLACES["home"])

    def path_of(self, host_path: Path, mount: str) -> str:
        """Where a program sees something that is mounted."""
        return mount if self._sandbox.confined else str(host_path)

    def environment(self) -> dict[str, str]:
        """For one run: its mark tells the processes that it starts from all others."""
        return {
            **self._sandbox.env,
            "HOME": self.inside_home,
            "PWD": self.inside_workspace,
            "TMPDIR": self.path_of(self.folder / "tmp", PLACES["tmp"]),
            "GIT_CEILING_DIRECTORIES": posixpath.dirname(self.inside_workspace),
            MARK: self._sandbox.janitor.new_mark(),
        }

    async def run(
        self,
        argv: Sequence[str],
        *,
        stdin: str = "",
        env: Mapping[str, str] = {},
        mounts: Mapping[str, Path] = {},
        readable: Sequence[Path] = (),
        network: bool = True,
        gateway: tuple[int, Path] | None = None,
        timeout: float | None = None,
        pass_fds: Sequence[int] = (),
    ) -> Finished:
        """Run a program in the workspace. However this ends, all that it started ends too.

        `mounts` are read-only at a fixed path, and `readable` at their own. `gateway`, a port and
        a unix socket, stays reachable when the network is closed.
        """
        sandbox, env = self._sandbox, {**self.environment(), **env}
        if sandbox.confined:
            layout = sandbox.view.layout(readable)
            self._clear_mount_points([*layout.in_box, *mounts])
            argv = sandbox.bubblewrap.command(argv, self.folder, layout, mounts, network, gateway)
        try:
            done = await run_process(
                [*self.enter, *argv],
                cwd=self.folder / "workspace",
                env=env,
                stdin=stdin,
                timeout=timeout,
                pass_fds=pass_fds,
            )
        finally:
            if not sandbox.confined:
                await sandbox.janitor.strays.end(env[MARK])
        if done.code == 1 and done.stderr.startswith("bwrap: execvp "):
            message = done.stderr.replace("bwrap: execvp", "cannot run", 1)
            return replace(done, code=CANNOT_RUN, stderr=message)
        return done

    def _clear_mount_points(self, places: Sequence[str]) -> None:
        """bubblewrap makes its mount points through any link that an earlier program left."""
        roots = {"workspace": self.workspace, "home": self.home, "tmp": self.folder / "tmp"}
        for place in places:
            for name, top in PLACES.items():
                if place.startswith(f"{top}/"):
                    relative = PurePosixPath(place).relative_to(top)
                    point = folders.make_folders(roots[name], relative.parent) / relative.name
                    if point.is_symlink():
                        point.unlink()

    def lay(self, source: Path, relative: str) -> None:
        """Copy a file or a folder's content into the workspace, unseen by `git status`."""
        files = {posixpath.normpath(relative): source}
        if folders.is_real_folder(source):
            folders.make_folders(self.workspace, PurePosixPath(relative))
            files = {
                posixpath.normpath(f"{relative or '.'}/{name}"): Path(entry)
                for name, entry in folders.walk(source, {".git"})
                if entry.is_symlink() or entry.is_file()
            }
        for name, file in files.items():
            folders.copy_file(file, folders.make_room(self.workspace, name))
            if self._template and os.path.lexists(self._template / name):
                self._replaced.append(name)
            if self._snapshot:
                self._snapshot.include(name)
        self._laid += files
        self._ignore(list(files))

    def read(self, relative: str) -> bytes | None:
        """The first 8 MiB of a file. None unless it is a regular file within the workspace."""
        return folders.read_file(self.workspace, relative, self.inside_workspace)

    async def ensure_git(self) -> None:
        """Make the workspace a repository whose commit and status are the same in every arm."""
        if not folders.is_real_folder(self.workspace / ".git"):
            repository = await self._sandbox.cloner.repository(self._template)
            target = folders.make_room(self.workspace, ".git")
            folders.copy_small_tree(repository, target)
            self._ignore(self._laid)
        if self._replaced:
            # Ignoring does nothing for a file that the commit holds.
            script = 'git ls-files -z -- "$@" | git update-index -z --skip-worktree --stdin'
            literal = {"GIT_LITERAL_PATHSPECS": "1"}
            await self.run(["sh", "-c", script, "sh", *self._replaced], env=literal, network=False)
            self._replaced.clear()

    def _ignore(self, names: Sequence[str]) -> None:
        if names and folders.is_real_folder(self.workspace / ".git"):
            lines = (self.read(GIT_IGNORES) or b"") + b"\n"
            lines += os.fsencode("".join(map(ignore_pattern, names)))
            folders.make_room(self.workspace, GIT_IGNORES).write_bytes(lines)

    async def mark(self) -> None:
        self._snapshot = await asyncio.to_thread(Snapshot, self.workspace, self._template)

    async def changed_files(self) -> str:
        """A capped diff of the workspace against the moment of `mark`."""
        return await asyncio.to_thread(self._snapshot.diff) if self._snapshot else ""

    def remove(self) -> None:
        # Most folders are still empty. Removing an overlay's mount point also unmounts it.
        for name in PLACES:
            with suppress(OSError):
                (self.folder / name).rmdir()
        try:
            self.folder.rmdir()
        except OSError:
            folders.remove_tree(self.folder)
