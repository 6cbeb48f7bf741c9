"""An arm: one version of the harness, ready to run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.changes.repository import Entry
from harness.config.harness import HarnessSettings
from harness.config.skill import Skill

NOWHERE = Path("/nonexistent")


@dataclass(frozen=True)
class Arm:
    name: str
    settings: HarnessSettings
    folder: Path
    """A read-only copy of the files that its agent needs, or NOWHERE until it is to run."""
    files: Mapping[str, Entry]
    """By path in `folder`."""
    rows: Mapping[str, str]
    """The text of each enabled prompt row, by id, in order."""
    digest: str
    skills: Mapping[str, Skill] = field(default_factory=dict)
    unreadable_skills: Sequence[str] = ()
    """Why each skill that a host would pass over cannot be read."""
    link_targets: frozenset[str] = frozenset()
    """The paths that `files` were read from or through, where harness.yaml names a link."""

    @property
    def system(self) -> str:
        return "\n\n".join(text for text in self.rows.values() if text)
