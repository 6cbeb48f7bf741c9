"""What a confined program sees of the machine: the system and its toolchains, and nothing else."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness.sandbox.root_secrets import root_secrets
from harness.sandbox.toolchains import CREDENTIALS, is_installation, toolchains

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt"),
    *("/nix/store", "/gnu/store", "/snap", "/var/lib/ca-certificates"),
)


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def repository_folders(root: Path) -> list[Path]:
    """The project, and each repository around it with its git folder and main working tree."""
    folders = [root]
    for folder in (root, *root.parents):
        if not (git := folder / ".git").exists():
            continue
        if git.is_file():
            git = folder / git.read_text().removeprefix("gitdir:").strip()
        if (pointer := git / "commondir").is_file():
            git /= pointer.read_text().strip()
        git = real(git)
        folders += [folder, git.parent if git.name == ".git" else git]
        for worktree in git.glob("worktrees/*/gitdir"):
            folders.append(real(worktree.parent / worktree.read_text().strip()).parent)
    return [folder for folder in folders if folder != Path("/")]


@dataclass(frozen=True)
class Layout:
    arguments: list[str]
    """For bubblewrap: the mounts."""
    covers: list[str]
    """Empty folders, to be made read-only once everything is mounted in them."""
    shown: dict[Path, bool]
    """Where the view changes from hidden to shown, or back."""

    @cached_property
    def in_box(self) -> list[str]:
        """The mounts that land in a box's own /tmp."""
        return [str(path) for path in self.shown if path.is_relative_to("/tmp")]

    def shows(self, path: Path) -> bool:
        return next((self.shown[p] for p in (path, *path.parents) if p in self.shown), False)


class View:
    def __init__(self, root: Path, hidden: Iterable[Path], env: Mapping[str, str]) -> None:
        self._repository = repository_folders(real(root))
        private = (Path.home(), *self._repository, *root_secrets(), *hidden)
        self._private = set(map(real, private))
        self._private.discard(Path("/"))
        self._around_private = {parent for path in self._private for parent in path.parents}
        self._toolchains = self.harmless(toolchains(env, root))
        self._layouts: dict[tuple[Path, ...], Layout] = {}

    def harmless(self, paths: Iterable[Path]) -> list[Path]:
        """The parts of toolchains that exist and give nothing private away."""
        return [path for path in dict.fromkeys(paths) if self._is_harmless(path)]

    def _is_harmless(self, path: Path) -> bool:
        if not path.is_absolute() or not os.path.exists(path):  # noqa: PTH110
            return False
        path = real(path)
        if path in self._private or path in self._around_private:
            return False
        repository = next((r for r in self._repository if path.is_relative_to(r)), None)
        if repository is None or repository == real(Path.home()):
            return True
        # The working tree's own scripts belong to neither arm.
        within = [p for p in (path, *path.parents) if p.is_relative_to(repository)]
        return any(p.name == "node_modules" or is_installation(p) for p in within)

    def layout(self, readable: Iterable[Path] = ()) -> Layout:
        if (key := tuple(readable)) not in self._layouts:
            if len(self._layouts) > 64:
                self._layouts.clear()
            self._layouts[key] = self._lay_out(key)
        return self._layouts[key]

    def _lay_out(self, readable: tuple[Path, ...]) -> Layout:
        layout = Layout([], [], {})
        system = [path for path in map(Path, SYSTEM) if path.exists()]
        links = [path for path in system if path.is_symlink()]
        for link in links:
            layout.arguments.extend(["--symlink", str(link.readlink()), str(link)])
            layout.shown[link] = True
        # Whoever asks for a private folder by name gets all of it.
        asked = [real(path) for path in readable]
        wanted = {p: False for p in self._private if not any(map(p.is_relative_to, asked))}
        for path in (*system, *self._toolchains, *readable):
            wanted |= {Path(os.path.normpath(path)): True, real(path): True}
        wanted |= {path / name: False for path in wanted if wanted[path] for name in CREDENTIALS}
        for path, show in sorted(wanted.items()):
            if show == layout.shows(path) or not os.path.exists(path):  # noqa: PTH110
                continue
            if not show and path.is_symlink():
                continue  # what it leads to is hidden or shown on its own account
            layout.shown[path] = show
            if show:
                layout.arguments.extend(["--ro-bind", str(real(path)), str(path)])
            elif path.is_dir():
                layout.arguments.extend(["--tmpfs", str(path)])
                layout.covers.append(str(path))
            else:
                layout.arguments.extend(["--ro-bind", os.devnull, str(path)])
        return layout
