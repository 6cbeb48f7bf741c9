"""What the readers of one suite share."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from harness.config.files import read_text
from harness.config.suite import SuiteSettings
from harness.errors import UserError


@dataclass
class Reading:
    root: Path
    """Messages show paths relative to this."""
    paths: set[Path]
    """Every file and folder that the suite has named so far."""
    settings: SuiteSettings
    notes: list[str] = field(default_factory=list)
    partial_credit: bool = False
    """Set for the files of a tool that scores by the mean."""

    def name(self, path: Path) -> str:
        return shown(path, self.root)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def claim(self, path: Path, source: str) -> Path:
        """Records that the suite names this path, which must exist."""
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
            raise UserError(
                f"{source}: {self.name(path)} does not exist. "
                "Give a path relative to the file that names it."
            )
        self.paths.add(path := Path(os.path.normpath(path)))
        return path

    def text(self, path: Path, source: str) -> str:
        return read_text(self.claim(path, source), self.name(path))


def shown(path: Path, root: Path) -> str:
    relative = os.path.relpath(path, root)
    return str(path) if relative.startswith("../../../") else relative
