"""Files' contents, from one git process that stays open."""

from subprocess import PIPE
from typing import TYPE_CHECKING

from harness.errors import UserError

if TYPE_CHECKING:
    from git import Git

LARGEST_KEPT = 50_000


class Blobs:
    """GitPython has such a reader, but it refuses the git of Debian 12 and Ubuntu 22.04."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._batch: Git.AutoInterrupt | None = None
        # Candidates share nearly all their files.
        self._kept: dict[str, bytes] = {}

    def read(self, blob: str) -> bytes:
        if (content := self._kept.get(blob)) is None:
            content = self._ask(blob)
            if len(content) <= LARGEST_KEPT:
                self._kept[blob] = content
        return content

    def close(self) -> None:
        """GitPython ends a process that nothing refers to."""
        self._batch = None

    def _ask(self, blob: str) -> bytes:
        # It is put back only after a whole answer, so that no later read gets the rest of one.
        batch, self._batch = self._batch or self._start(), None
        batch.stdin.write(f"{blob}\n".encode())
        batch.stdin.flush()
        match batch.stdout.readline().split():
            case [_, _, size] if len(content := batch.stdout.read(int(size))) == int(size):
                batch.stdout.readline()
                self._batch = batch
                return bytes(content)
        raise UserError(
            f"git cannot read the object {blob}. Run `git fsck`, or clone the repository again."
        )

    def _start(self) -> Git.AutoInterrupt:
        return self._git.execute(["git", "cat-file", "--batch"], istream=PIPE, as_process=True)
