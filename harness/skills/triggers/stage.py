"""Where skills are probed: the project's own repository, or a private snapshot of the catalogue."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import yaml

from harness.changes.arm import Arm
from harness.changes.candidate import CANDIDATES
from harness.changes.repository import Repository, init_repository
from harness.changes.tree import is_within
from harness.config.harness import HARNESS_FILE, HOSTS, AgentSettings, HarnessSettings
from harness.config.skill import SKILL_FILE
from harness.errors import UserError
from harness.probing.probe import pinned
from harness.probing.project import Project, harness_settings
from harness.skills.catalogue import Found, named, own_skills
from harness.store.database import STORE_FOLDER
from harness.store.locks import in_turn
from harness.store.trial import BASELINE
from harness.suites.task import Measurement, Task

PRIVATE = f"{STORE_FOLDER}/skill-repository"
CATALOGUE = "catalogue"
LOADS_SKILLS = ("tools", *HOSTS)
ONLY_SKILLS = dict.fromkeys(("bash", "read", "write", "edit"), False)
MOST_FILES, LARGEST_FILE = 200, 1_000_000


@dataclass(frozen=True)
class Staged(Project):
    """The project with other settings, and the arms of a stage. Its suites are read only once."""

    origin: Project
    arms_from: Repository

    @cached_property
    def repo(self) -> Repository:
        return self.arms_from

    def measurement(self) -> Measurement:
        return self.origin.measurement()


@dataclass(frozen=True)
class Stage:
    project: Staged
    commit: str
    arm: Arm
    runs_suites: bool
    """Whether it has the agent that the project's suites are for."""

    @property
    def is_private(self) -> bool:
        return self.project.repo.top == (self.project.root / PRIVATE).resolve()

    def path_of(self, skill: str) -> str:
        return f"{self.arm.skills[skill].folder}/{SKILL_FILE}"

    def pinned(self, tasks: Sequence[Task]) -> list[Task]:
        """A workspace at HEAD means the project's, and never the private repository's."""
        if not any(task.workspace and task.workspace.ref for task in tasks):
            return list(tasks)
        head = self.project.origin.repo.commit("HEAD")
        return [pinned(task, head) for task in tasks]

    def holds(self, found: Found) -> bool:
        """As it is on disk now."""
        if found.name not in self.arm.skills:
            return False
        path = self.path_of(found.name)
        same_file = (self.project.root / path).resolve() == found.path.resolve()
        return same_file and self.project.repo.read(self.arm.files[path]) == found.path.read_bytes()


def stage_for(project: Project, catalogue: Sequence[Found], needed: Sequence[Found]) -> Stage:
    """The project's own, when it holds the `needed` skills."""
    own = own_stage(project)
    if own and all(map(own.holds, needed)):
        return own
    return private_stage(project, own, catalogue, needed[0] if len(needed) == 1 else None)


def own_stage(project: Project) -> Stage | None:
    """None unless HEAD has a harness whose agent loads skills."""
    try:
        commit = project.repo.commit("HEAD")
    except UserError:
        return None
    if HARNESS_FILE not in project.repo.entries(commit, HARNESS_FILE):
        return None
    stage = _stage(project, project.repo, commit, runs_suites=project.has_suites)
    return stage if stage.arm.settings.agent.kind in LOADS_SKILLS else None


def private_stage(
    project: Project, own: Stage | None, catalogue: Sequence[Found], needed: Found | None
) -> Stage:
    """The project's harness around the whole catalogue. `needed` displaces a skill of its name."""
    folder = project.root / PRIVATE
    settings = own.arm.settings if own else _plain_harness(project)
    catalogue = own_skills(catalogue)
    visible = (named(catalogue, each.name, settings.agent.kind) for each in catalogue)
    skills = {each.name: each for each in (*visible, needed) if each}
    with in_turn(folder.parent, "skill-repository"):
        repo = _emptied(folder)
        if own:
            others = set(settings.named_paths) - set(settings.skills)
            files = {path: file for path, file in own.arm.files.items() if is_within(path, others)}
            project.repo.export(files, folder)
        written = settings.model_dump(exclude_defaults=True) | {"skills": [CATALOGUE]}
        (folder / HARNESS_FILE).write_text(yaml.safe_dump(written))
        hidden = _staged(project, repo).resolver().measurement
        measurement = {project.root / path for path in hidden}
        for name, found in skills.items():
            # A skill with no `name` takes its folder's, which must therefore stay as it is.
            kept = name if name == found.path.parent.name else re.sub(r"[^\w-]", "-", name)[:100]
            _copy(found, folder / CATALOGUE / kept, measurement)
        commit = _commit(repo)
    return _stage(project, repo, commit, runs_suites=bool(own and own.runs_suites))


def _stage(project: Project, repo: Repository, commit: str, *, runs_suites: bool) -> Stage:
    staged = _staged(project, repo)
    return Stage(staged, commit, staged.resolver().resolve(BASELINE, commit), runs_suites)


def _staged(project: Project, repo: Repository) -> Staged:
    # With calibration on, the agent is warned of skills, and a description would not stand alone.
    quiet = project.settings.skills.model_copy(update={"enabled": False})
    settings = project.settings.model_copy(update={"skills": quiet})
    return Staged(project.root, settings, project.measured_from, project, repo)


def _plain_harness(project: Project) -> HarnessSettings:
    """For a project that has no committed harness with skills."""
    written = harness_settings(project.root)
    if written and written.agent.kind in HOSTS:
        return HarnessSettings(agent=written.agent.model_copy(update={"patches": []}))
    agent = AgentSettings(kind="tools", model=project.model_for("skills"))
    return HarnessSettings(agent=agent, tools=ONLY_SKILLS)


def _emptied(folder: Path) -> Repository:
    init_repository(folder)
    # None of the user's own git settings may change a skill's bytes, or leave a file out.
    (info := folder / ".git/info").mkdir(exist_ok=True)
    (info / "attributes").write_text("* -text -filter -ident -working-tree-encoding\n")
    (info / "exclude").write_text(f"!*\n/{CANDIDATES}/\n")
    for path in folder.iterdir():
        if path.is_symlink() or path.is_file():
            path.unlink()
        elif path.name not in (".git", CANDIDATES):
            shutil.rmtree(path)
    return Repository(folder)


def _copy(found: Found, target: Path, left_out: Set[Path]) -> None:
    """A project may itself be a skill, and then its folder holds the measurement."""
    source = found.path.parent.resolve()
    files = islice(_plain_files(source, left_out), MOST_FILES)
    for path in dict.fromkeys([source / SKILL_FILE, *files]):
        (copy := target / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(path.read_bytes())
        if path != source / SKILL_FILE and os.access(path, os.X_OK):
            copy.chmod(0o755)


def _plain_files(folder: Path, left_out: Set[Path]) -> Iterator[Path]:
    for path in sorted(set(folder.glob("[!.]*")) - left_out):
        if path.is_symlink() or path.name == "node_modules" or not os.access(path, os.R_OK):
            continue
        if path.is_dir():
            yield from _plain_files(path, left_out)
        elif path.is_file() and path.stat().st_size <= LARGEST_FILE:
            yield path


def _commit(repo: Repository) -> str:
    tree, parent = repo.working_tree(), repo.find_commit("HEAD")
    if parent and not repo.changed_paths(parent, tree):
        return parent
    author = ["-c", "user.name=harness", "-c", "user.email=harness@localhost"]
    parents = ["-p", parent] if parent else []
    commit = repo.line(*author, "commit-tree", *parents, "-m", "Snapshot the skills", tree)
    repo.git("update-ref", "HEAD", commit)
    return commit
