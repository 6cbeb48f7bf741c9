"""What a page is given, and how it cuts a long list."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harness.errors import UserError
from harness.probing.project import Project

ROWS = 25

Context = dict[str, Any]


@dataclass(frozen=True)
class Paged[T]:
    rows: Sequence[T]
    number: int
    has_more: bool


@dataclass(frozen=True)
class Visit:
    project: Project
    query: Mapping[str, str]

    def text(self, name: str) -> str:
        return self.query.get(name, "")

    def paged[T](self, fetch: Callable[[int, int], Sequence[T]], size: int = ROWS) -> Paged[T]:
        """`fetch` takes a limit and an offset."""
        written = self.query.get("page", "1")
        if not re.fullmatch(r"[1-9][0-9]{0,8}", written):
            raise UserError(f"`{written:.40}` is no page number. The first page is 1.")
        rows = fetch(size + 1, (int(written) - 1) * size)
        return Paged(rows[:size], int(written), len(rows) > size)

    def paged_list[T](self, rows: Sequence[T], size: int = ROWS) -> Paged[T]:
        return self.paged(lambda limit, offset: rows[offset : offset + limit], size)


class Missing(UserError):
    """The address names something that is not there."""
