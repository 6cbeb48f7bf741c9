"""What an agent is told of how its skills have done.

Skill calibration writes it. A probe reads it once, so that every arm is told the same.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Self

from harness.changes.arm import Arm
from harness.store.database import Store
from harness.store.state import State

STATE = "skills.guidance"


@dataclass(frozen=True)
class Guidance:
    section: str = ""
    """For the system prompt."""
    section_versions: Mapping[str, str] = field(default_factory=dict)
    """By skill, the text that the section speaks of."""
    section_made: float = 0
    notes: Mapping[str, str] = field(default_factory=dict)
    """By skill, what follows its load."""
    note_versions: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, store: Store) -> Self:
        return cls(**State(store).get(STATE, {}))

    def save(self, store: Store) -> None:
        State(store).set(STATE, asdict(self))

    @property
    def is_given(self) -> bool:
        return bool(self.section or self.notes)

    def about(self, baseline: Arm) -> Guidance:
        """Only what was observed of the baseline's own texts."""
        texts = {name: skill.version for name, skill in baseline.skills.items()}
        is_true = [
            texts[n] == version for n, version in self.section_versions.items() if n in texts
        ]
        notes = {n: note for n, note in self.notes.items() if texts.get(n) == self.note_versions[n]}
        return Guidance(self.section if is_true and all(is_true) else "", notes=notes)
