"""Git, used through private indexes so that the user's tree, index and refs stay as they are."""

import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from harness.changes.blobs import Blobs
from harness.digest import digest
from harness.errors import UserError
from harness.scratch import scratch_folder

REGULAR = "100644"
EXECUTABLE = "100755"
LINK = "120000"
SUBMODULE = "160000"
ATTRIBUTES = ".gitattributes"
# What such a name stands for never changes, so it may be remembered.
OBJECT_ID = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
LISTED = re.compile(r"(\d+) \w+ (\w+)\t([^\0]+)\0")
CHANGED = re.compile(r":\d+ (\d+) \w+ (\w+) \w+\0([^\0]+)\0")


class Entry(NamedTuple):
    mode: str
    blob: str


class GitFailed(UserError):
    """A git command failed. The message is git's own."""


class NoRepository(UserError):
    """The folder is in no git repository."""


def _attributes(files: Mapping[str, Entry]) -> dict[str, Entry]:
    return {path: entry for path, entry in files.items() if path.endswith(ATTRIBUTES)}


def _require_git() -> None:
    try:
        # GitPython runs `git version` as it is imported, so that waits until git is needed.
        import_module("git")
    except ImportError as error:
        raise UserError(
            "git cannot be run. Install git 2.32 or later, and put it on PATH."
        ) from error


def init_repository(folder: Path) -> None:
    _require_git()
    import git

    git.Repo.init(folder).close()


class Repository:
    """The repository around a project. Paths are relative to the project's folder."""

    def __init__(self, root: Path) -> None:
        _require_git()
        import git

        try:
            self._repo = git.Repo(root, search_parent_directories=True, expand_vars=False)
        except git.InvalidGitRepositoryError:
            raise NoRepository(
                f"{root} is not in a git repository. Run `git init`, and commit the baseline."
            ) from None
        self.top = Path(self._repo.working_dir).resolve()
        self.git_dir = Path(self._repo.git_dir)
        self.prefix = "".join(f"{part}/" for part in root.resolve().relative_to(self.top).parts)
        self._blobs = Blobs(self._repo.git)
        # Candidates share nearly all their files, so these spare most of the work for each.
        self._listed: tuple[str, dict[str, Entry]] | None = None
        self._last_difference: tuple[tuple[str, str], dict[str, Entry | None]] | None = None
        self._last_index: tuple[str, bytes] | None = None

    def close(self) -> None:
        self._blobs.close()

    def git(self, *args: str, stdin: bytes = b"", index: Path | None = None) -> bytes:
        """Run git at the top of the repository, and return what it prints."""
        env = {"GIT_LITERAL_PATHSPECS": "1", "GIT_OPTIONAL_LOCKS": "0"}
        if index:
            env["GIT_INDEX_FILE"] = str(index)
        with tempfile.TemporaryFile() as stream:
            stream.write(stdin)
            stream.seek(0)
            code, output, errors = self._repo.git.execute(
                ["git", *args],
                istream=stream,
                env=env,
                # GitPython refuses its `--prefix`, which is always a folder of our own.
                allow_unsafe_options=args[0] == "checkout-index",
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
            )
        if code:
            raise GitFailed(errors.strip() or f"git {args[0]} failed")
        return bytes(output)

    def line(self, *args: str, stdin: bytes = b"", index: Path | None = None) -> str:
        return os.fsdecode(self.git(*args, stdin=stdin, index=index)).strip()

    def find_commit(self, ref: str) -> str | None:
        try:
            return self.line("rev-parse", "--verify", "-q", "--end-of-options", f"{ref}^{{commit}}")
        except GitFailed:
            return None

    def commit(self, ref: str) -> str:
        if found := self.find_commit(ref):
            return found
        if ref == "HEAD":
            raise UserError("The repository has no commit yet. Commit the baseline first.")
        raise UserError(f"`{ref}` is no branch, tag or commit here. Check its name, or fetch it.")

    def merge_base(self, one: str, other: str) -> str | None:
        try:
            return self.line("merge-base", one, other)
        except GitFailed:
            return None

    def entries(self, tree: str, *paths: str) -> dict[str, Entry]:
        """The project's files in git's order, or only those at or below `paths`."""
        if paths or not OBJECT_ID.fullmatch(tree):
            return self._list(tree, paths)
        self._listed = self._listed or (tree, self._list(tree, ()))
        listed, known = self._listed
        files, added = dict(known), False
        for stored, entry in self._difference(listed, tree).items():
            if stored.startswith(self.prefix):
                path = stored.removeprefix(self.prefix)
                added |= path not in known
                if entry:
                    files[path] = entry
                else:
                    del files[path]
        return {path: files[path] for path in sorted(files, key=os.fsencode)} if added else files

    def _list(self, tree: str, paths: Sequence[str]) -> dict[str, Entry]:
        wanted = [self.prefix + path for path in paths] or [self.prefix or "."]
        listing = os.fsdecode(self.git("ls-tree", "-r", "-z", tree, "--", *wanted))
        return {
            path.removeprefix(self.prefix): Entry(mode, blob)
            for mode, blob, path in LISTED.findall(listing)
        }

    def _difference(self, old: str, new: str) -> dict[str, Entry | None]:
        """By path from the top of the repository. None is a file that `new` lacks."""
        if old == new:
            return {}
        if (last := self._last_difference) and last[0] == (old, new):
            return last[1]
        flags = ["-r", "-z", "--ignore-submodules=none"]
        listing = os.fsdecode(self.git("diff-tree", *flags, old, new))
        changed = {
            path: Entry(mode, blob) if int(mode) else None
            for mode, blob, path in CHANGED.findall(listing)
        }
        if OBJECT_ID.fullmatch(old) and OBJECT_ID.fullmatch(new):
            self._last_difference = (old, new), changed
        return changed

    def read(self, entry: Entry) -> bytes:
        return self._blobs.read(entry.blob)

    def store(self, content: bytes, mode: str = REGULAR) -> Entry:
        return Entry(mode, self.line("hash-object", "-w", "--stdin", stdin=content))

    def changed_paths(self, old: str, new: str) -> list[str]:
        """Paths outside the project's folder start with ../"""
        project = self.top / self.prefix
        return [os.path.relpath(self.top / path, project) for path in self._difference(old, new)]

    def patch(self, old: str, new: str) -> bytes:
        return self.git("diff-tree", "-p", "--binary", "--full-index", old, new)

    def apply(self, tree: str, patch: bytes, folder: str = "") -> str:
        """The tree with the patch, whose paths start at `folder`, merged in. Raises GitFailed."""
        flags = ["--cached", "--3way", "--whitespace=nowarn", f"--directory={folder}"]
        with self._index(tree) as index:
            self.git("apply", *flags, stdin=patch, index=index)
            return self.line("write-tree", index=index)

    def edit(self, tree: str, edits: Mapping[str, Entry | None]) -> str:
        """The tree with some files replaced, or removed where the entry is None."""
        with self._index(tree) as index:
            self._fill(index, {self.prefix + path: entry for path, entry in edits.items()})
            return self.line("write-tree", index=index)

    def working_tree(self) -> str:
        """The project's files as they are on disk, new ones included, as a tree."""
        with self._copy_of_own_index() as index:
            self.git("add", "--all", "--", self.prefix or ".", index=index)
            return self.line("write-tree", index=index)

    def tracked(self) -> set[str]:
        """The project's files that are committed, staged or marked by `git add -N`."""
        listing = os.fsdecode(self.git("ls-files", "-z", "--", self.prefix or "."))
        return {path.removeprefix(self.prefix) for path in listing.split("\0")[:-1]}

    def staged_tree(self) -> str:
        with self._copy_of_own_index() as index:
            return self.line("write-tree", index=index)

    def stage(self, edits: Mapping[str, Entry | None]) -> None:
        """The one write to the user's own index, which follows a commit."""
        self._fill(None, {self.prefix + path: entry for path, entry in edits.items()})

    def export(
        self, files: Mapping[str, Entry], folder: Path, only: Collection[str] | None = None
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        if not (paths := files if only is None else only):
            return
        with self._index() as index:
            self._fill(index, _attributes(files) | {path: files[path] for path in paths})
            listed = os.fsencode("".join(f"{path}\0" for path in paths))
            flags = ["-z", "--stdin", f"--prefix={folder}/"]
            self.git("checkout-index", *flags, stdin=listed, index=index)

    def checkout_rules(self, files: Mapping[str, Entry]) -> str:
        """A hash of what decides how `export` converts line ends and applies filters."""
        settings = self.git("config", "--get-regexp", r"^(core|filter)\.")
        local = (self.top / ATTRIBUTES, Path(self._repo.common_dir, "info/attributes"))
        written = [file.is_file() and file.read_bytes() for file in local]
        return digest(settings, written, _attributes(files))[:8]

    def export_whole(self, tree: str, folder: Path) -> Path:
        """Copy the whole repository as of a tree. Returns the project's folder in the copy."""
        with self._index(tree) as index:
            self.git("checkout-index", "--all", f"--prefix={folder}/", index=index)
        return folder / self.prefix

    def _fill(self, index: Path | None, files: Mapping[str, Entry | None]) -> None:
        rows = (
            f"{entry.mode} {entry.blob}\t{path}\0" if entry else f"0 {self._no_blob()}\t{path}\0"
            for path, entry in files.items()
        )
        self.git(
            "update-index", "-z", "--index-info", stdin=os.fsencode("".join(rows)), index=index
        )

    def _no_blob(self) -> str:
        return "0" * (64 if self._repo.object_format == "sha256" else 40)

    @contextmanager
    def _index(self, tree: str | None = None) -> Iterator[Path]:
        with scratch_folder("harness-index-") as folder:
            index = folder / "index"
            if (last := self._last_index) and last[0] == tree:
                index.write_bytes(last[1])
            elif tree:
                self.git("read-tree", tree, index=index)
                if OBJECT_ID.fullmatch(tree):
                    self._last_index = tree, index.read_bytes()
            yield index

    @contextmanager
    def _copy_of_own_index(self) -> Iterator[Path]:
        with self._index() as index:
            if (own := self.git_dir / "index").exists():
                shutil.copy2(own, index)
            yield index
