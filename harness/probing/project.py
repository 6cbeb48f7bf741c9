"""A user's project: the folder with probe.yaml, its repository, its suites and its store."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from harness.changes.candidate import CANDIDATES
from harness.changes.repository import Repository
from harness.changes.resolve import Resolver
from harness.config.files import load_settings
from harness.config.harness import HARNESS_FILE, HarnessSettings
from harness.config.probe import PROBE_FILE, ProbeSettings
from harness.errors import UserError
from harness.store.database import STORE_FOLDER, Store
from harness.suites.discovery import SUITES_FOLDER
from harness.suites.load import load_suites
from harness.suites.task import NO_TASKS, Measurement

REPORTS = "reports"
NEVER_IN_AN_ARM = frozenset({PROBE_FILE, "suites", CANDIDATES, REPORTS, STORE_FOLDER})


@dataclass(frozen=True)
class Project:
    root: Path
    settings: ProbeSettings
    measured_from: Path
    """The folder that holds the suites: the root, or for the gate a copy of the base's files."""

    @classmethod
    def find(cls, start: Path | None = None, *, required: bool = True) -> Self:
        """Where there is none and none is `required`, the folder itself with default settings."""
        root = find_root(start, required=required)
        file = root / PROBE_FILE
        settings = load_settings(ProbeSettings, file) if file.exists() else ProbeSettings()
        return cls(root, settings, root)

    @cached_property
    def repo(self) -> Repository:
        return Repository(self.root)

    def with_settings(self, **changes: object) -> Self:
        """A copy, which keeps the repository and the suites that are loaded already."""
        assert "suites" not in changes
        changed = replace(self, settings=self.settings.model_copy(update=changes))
        vars(changed).update(vars(self) | vars(changed))
        return changed

    def store(self) -> Store:
        return Store(self.root / STORE_FOLDER)

    def model_for(self, job: Literal["loop", "skills", "study"]) -> str:
        """The one under this key of probe.yaml, or else the agent's own."""
        model: str | None = getattr(self.settings, job).model
        if not model and (harness := harness_settings(self.root)):
            model = harness.agent.model
        if not model:
            raise UserError(
                f"No model is set for `{job}`, and {HARNESS_FILE} names none. "
                f"Add `{job}: {{model: openai/gpt-5-mini}}`, or another, to {PROBE_FILE}."
            )
        return model

    @property
    def has_suites(self) -> bool:
        folder = self.measured_from / SUITES_FOLDER
        return self.settings.suites is not None or any(folder.glob("[!.]*"))

    def measurement(self) -> Measurement:
        return self._measurement

    @cached_property
    def _measurement(self) -> Measurement:
        return load_suites(self.measured_from, self.settings.suites)

    def resolver(self, measurement: Measurement | None = None) -> Resolver:
        """`measurement` stands in for the project's own, when a run brings other tasks."""
        paths = (measurement or (self.measurement() if self.has_suites else NO_TASKS)).paths
        inside = {
            path.relative_to(self.measured_from).as_posix()
            for path in paths
            if path.is_relative_to(self.measured_from)
        }
        hidden = NEVER_IN_AN_ARM | (inside - {"."})
        return Resolver(self.repo, hidden, self.settings.sources, self.root / HARNESS_FILE)


def harness_settings(root: Path) -> HarnessSettings | None:
    """As they are in the working tree."""
    file = root / HARNESS_FILE
    return load_settings(HarnessSettings, file) if file.is_file() else None


def find_root(start: Path | None = None, *, required: bool = True) -> Path:
    here = (start or Path.cwd()).resolve()
    folders = [here, *here.parents]
    for depth, folder in enumerate(folders, 1):
        if (folder / PROBE_FILE).is_file() or (folder / HARNESS_FILE).is_file():
            return folder
        if (folder / ".git").exists():
            # A repository with no probe.yaml may have a memory, which its subfolders share.
            here = next((f for f in folders[:depth] if (f / STORE_FOLDER).is_dir()), here)
            break
    if not required:
        return here
    raise UserError(
        f"There is no {PROBE_FILE} in {here} or above it. "
        "Go to the project's folder, or run `harness init` to set one up."
    )
