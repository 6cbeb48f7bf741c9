"""Commit edits to the current branch: never over unsaved work, and never by half.

The branch moves in one atomic step, and the files follow. A note of the step is written first,
so that whoever takes the lock next finishes what a killed process began.
"""

import fcntl
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.changes.repository import SUBMODULE, Entry, Repository
from harness.errors import UserError

UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")

Edits = Mapping[str, Entry | None]


class Busy(UserError):
    """The user's own work is in the way. It is worth trying again later."""


class Committer:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._root = repo.top / repo.prefix
        self._note = repo.git_dir / "harness-commit.json"

    @classmethod
    @contextmanager
    def locked(cls, repo: Repository) -> Iterator[Committer]:
        with (repo.git_dir / "harness-commit.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            committer = cls(repo)
            committer._finish()
            yield committer

    def commit(self, parent: str, edits: Edits, message: str) -> str:
        repo = self._repo
        self._require_no_unsaved_work(parent, edits)
        signs = repo.line("config", "--type=bool", "--default=false", "commit.gpgSign") == "true"
        tree = repo.edit(parent, edits)
        flags = ["-p", parent, *(["-S"] if signs else [])]
        commit = repo.line("commit-tree", *flags, tree, stdin=message.encode())
        note = {"parent": parent, "commit": commit, "paths": list(edits), "root": str(self._root)}
        draft = self._note.with_suffix(".new")
        draft.write_text(json.dumps(note))
        draft.replace(self._note)
        try:
            repo.git("update-ref", "-m", message.partition("\n")[0], "HEAD", commit, parent)
        finally:
            self._finish()
        return commit

    def unsaved(self, parent: str, edits: Edits) -> list[str]:
        """The edited paths whose file or staged copy is neither the old version nor the new."""
        old, staged, on_disk = self._repo.entries(parent), self._staged(), self._on_disk()
        return [
            path
            for path, new in edits.items()
            if {staged.get(path), on_disk.get(path)} - {old.get(path), new}
            or (path not in on_disk and self._in_the_way(path))
        ]

    def _require_no_unsaved_work(self, parent: str, edits: Edits) -> None:
        git_dir = self._repo.git_dir
        if any((git_dir / name).exists() for name in (*UNDER_WAY, "index.lock")):
            raise Busy("A merge, a rebase or another git command is under way. Finish it first.")
        if paths := self.unsaved(parent, edits):
            raise Busy(f"There is unsaved work in {', '.join(paths)}. Commit or stash it first.")

    def _in_the_way(self, path: str) -> bool:
        """An ignored file or a folder at the path, or a file or link where a folder must be."""
        folders = [self._root / parent for parent in Path(path).parents[:-1]]
        blocked = any(folder.is_symlink() or folder.is_file() for folder in folders)
        return blocked or os.path.lexists(self._root / path)

    def _staged(self) -> dict[str, Entry]:
        return self._repo.entries(self._repo.staged_tree())

    def _on_disk(self) -> dict[str, Entry]:
        return self._repo.entries(self._repo.working_tree())

    def _finish(self) -> None:
        if not self._note.exists():
            return
        note = json.loads(self._note.read_text())
        if note["root"] != str(self._root):
            Committer(Repository(Path(note["root"])))._finish()
            return
        if self._repo.find_commit("HEAD") == note["commit"]:
            self._bring_up_to_date(note["parent"], note["commit"], note["paths"])
        self._note.unlink()

    def _bring_up_to_date(self, parent: str, commit: str, paths: list[str]) -> None:
        """A file that someone edited in the meantime is left as it is."""
        repo = self._repo
        old, new, on_disk = repo.entries(parent), repo.entries(commit), self._on_disk()
        # Like git, this leaves the files of a submodule to `git submodule update`.
        submodules = {path for path, entry in old.items() if entry.mode == SUBMODULE}
        behind = [p for p in paths if on_disk.get(p) == old.get(p) and p not in submodules]
        with TemporaryDirectory(dir=self._root, prefix=".harness-") as staging:
            (Path(staging) / ".gitignore").write_text("*\n")
            ready = Path(staging) / "files"
            repo.export({path: new[path] for path in behind if path in new}, ready)
            for path in behind:
                target = self._root / path
                if path in new:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    (ready / path).replace(target)
                else:
                    target.unlink(missing_ok=True)
                    with suppress(OSError):
                        os.removedirs(target.parent)
        repo.stage({path: new.get(path) for path in paths})
