"""Every skill that the project or the user has, with where it comes from and who may edit it."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from harness.config.skill import SKILL_FILE, Skill, parse_skill
from harness.errors import UserError
from harness.probing.project import Project, harness_settings
from harness.skills.plugins import claude_code_plugins, codex_plugins
from harness.store.database import STORE_FOLDER

Source = Literal["project", "distilled", "user", "plugin", "bundled"]

LARGEST_FILE = 2_000_000
# By provider: its folder, and the variable that moves the user's. `agents` is shared by hosts.
HOMES = {
    "agents": (".agents", "DSH_AGENTS_HOME"),
    "claude-code": (".claude", "CLAUDE_CONFIG_DIR"),
    "codex": (".codex", "CODEX_HOME"),
    "dsh": (".dsh", "DSH_HOME"),
}


@dataclass(frozen=True)
class Root:
    folder: Path
    source: Source
    provider: str
    plugin: str = ""

    @property
    def is_hosts(self) -> bool:
        """The host replaces these files at each update, so they are never edited or probed."""
        return self.source in ("plugin", "bundled")


@dataclass(frozen=True)
class Found:
    name: str
    path: Path
    """Its SKILL.md, with no link resolved."""
    root: Root
    skill: Skill | None
    """None when the file cannot be read as a skill."""
    problems: tuple[str, ...]
    modified: float
    refusal: str | None
    """Why it is never edited unattended: unreadable, source, symlink-path or symlink-escape."""

    @property
    def description(self) -> str:
        return self.skill.description if self.skill else ""

    @property
    def version(self) -> str:
        return self.skill.version if self.skill else ""

    @property
    def alias(self) -> str:
        """Hosts also know a skill by its folder, and Claude Code puts a plugin's name first."""
        is_prefixed = self.root.plugin and self.root.provider == "claude-code"
        return (
            f"{self.root.plugin}:{self.path.parent.name}" if is_prefixed else self.path.parent.name
        )

    @property
    def editable(self) -> bool:
        return self.refusal is None


def find_skills(project: Project) -> list[Found]:
    """The project's come first. A file that several folders lead to is listed once."""
    users, sources = user_roots(), project.settings.skills.dream.editable_sources
    found: dict[str, Found] = {}
    for root in (*_project_roots(project.root, users), *users, *_hosts_roots(project.root, users)):
        for path in _skill_files(root.folder):
            if (real := os.path.realpath(path)) not in found:
                found[real] = _read(path, root, _refusal(path, root, users, sources))
    return list(found.values())


def own_skills(skills: Sequence[Found]) -> list[Found]:
    """Those that a probe can give to an agent."""
    return [each for each in skills if each.skill and not each.root.is_hosts]


def named(skills: Sequence[Found], name: str, host: str | None = None) -> Found | None:
    """The one that a load of this name means."""

    def rank(each: Found) -> tuple[bool, ...]:
        claude = host == "claude-code"  # It alone prefers the user's skill, and ignores .agents.
        is_read = each.root.provider == host or (each.root.provider == "agents" and not claude)
        is_second = (each.root.source == "user") != claude
        return bool(host) and not is_read, each.root.is_hosts, each.name != name, is_second

    fitting = (
        each
        for each in skills
        if each.skill and name in (each.name, each.alias)
        if not each.root.is_hosts or host in (None, each.root.provider)
    )
    return min(fitting, key=rank, default=None)


def user_roots() -> list[Root]:
    return [
        Root(
            Path(os.environ.get(variable) or Path.home() / home).absolute() / "skills", "user", name
        )
        for name, (home, variable) in HOMES.items()
    ]


def _project_roots(root: Path, users: Sequence[Root]) -> list[Root]:
    settings, above = harness_settings(root), (root, *root.parents)
    top = next((n for n, folder in enumerate(above) if (folder / ".git").exists()), 0)
    roots = (
        [Root(root / name, "project", "harness") for name in settings.skills] if settings else []
    )
    roots.append(Root(root / STORE_FOLDER / "skills", "distilled", "harness"))
    for folder in above[: top + 1]:
        roots += [
            Root(folder / home / "skills", "project", name) for name, (home, _) in HOMES.items()
        ]
    roots += [Root(folder, "project", "harness") for folder in (root / "skills", root)]
    own = {os.path.realpath(each.folder) for each in users}
    return [each for each in roots if os.path.realpath(each.folder) not in own]


def _hosts_roots(project: Path, users: Sequence[Root]) -> Iterator[Root]:
    homes = {each.provider: each.folder.parent for each in users}
    for name, folder in claude_code_plugins(homes["claude-code"], project):
        yield Root(folder / "skills", "plugin", "claude-code", name)
    for name, folder in codex_plugins(homes["codex"]):
        yield Root(folder / "skills", "plugin", "codex", name)
    yield Root(homes["codex"] / "skills/.system", "bundled", "codex")


def _skill_files(folder: Path) -> Iterator[Path]:
    try:
        inner = sorted(folder.iterdir())
    except OSError:
        return
    paths = (each / SKILL_FILE for each in (folder, *inner))
    yield from filter(os.path.lexists, paths)


def _read(path: Path, root: Root, refusal: str | None) -> Found:
    try:
        status = path.stat()
        if not path.is_file() or status.st_size > LARGEST_FILE:
            raise UserError(f"{path} must be a plain file of at most {LARGEST_FILE:,} bytes.")
        skill = parse_skill(path.read_bytes(), str(path))
    except (UserError, OSError) as error:
        return Found(path.parent.name, path, root, None, (str(error),), 0, "unreadable")
    if root.plugin:
        skill = replace(skill, name=f"{root.plugin}:{skill.name}")
    return Found(skill.name, path, root, skill, skill.problems, status.st_mtime, refusal)


def _refusal(path: Path, root: Root, users: Sequence[Root], sources: Sequence[str]) -> str | None:
    allowed = [each for each in users if {"user", f"user-{each.provider}"} & set(sources)]
    if root not in allowed:
        return "source"
    if path.is_symlink():
        return "symlink-path"
    real = Path(os.path.realpath(path))
    inside = any(real.is_relative_to(os.path.realpath(each.folder)) for each in allowed)
    return None if inside else "symlink-escape"
