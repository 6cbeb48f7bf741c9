"""What `connect` did for a host, kept so that `disconnect` can undo it."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, ValidationError

from harness.serve.connect import documents
from harness.serve.connect.documents import Undo
from harness.serve.sessions import CONNECTIONS, record_of


class Connection(BaseModel):
    home: Path
    skills_folder: Path
    undo: dict[Path, Undo] = Field(default_factory=dict)
    made_folders: list[Path] = Field(default_factory=list)

    @classmethod
    def load(cls, root: Path, host: str) -> Self | None:
        """Without its record, a host's entries are still found and removed."""
        try:
            return cls.model_validate_json(Path(record_of(root, host)).read_bytes())
        except FileNotFoundError, ValidationError:
            return None

    def save(self, root: Path, host: str) -> None:
        documents.write(Path(record_of(root, host)), self.model_dump_json(indent=1))


def connections(root: Path) -> list[Connection]:
    found = (Connection.load(root, path.stem) for path in (root / CONNECTIONS).glob("*.json"))
    return [connection for connection in found if connection]
