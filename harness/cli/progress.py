"""A probe's progress on stderr: live bars on a terminal, and plain lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from harness.cli.output import say
from harness.probing.options import Progress
from harness.reports.inert import one_line

if TYPE_CHECKING:
    from rich.table import Table

    from harness.probing.contest import Contest

SECONDS_BETWEEN_LINES = 10


@contextmanager
def show_progress() -> Iterator[Callable[[Progress], None]]:
    with ExitStack() as stack:
        yield _Bars(stack) if sys.stderr.isatty() else _Lines()


class _Lines:
    def __init__(self) -> None:
        self._last: float | None = None

    def __call__(self, progress: Progress) -> None:
        now = time.monotonic()
        if self._last is None:
            say(f"Probing, with at most {progress.planned:,} trials.")
        elif now - self._last >= SECONDS_BETWEEN_LINES:
            states = (f"{one_line(c.name)} {_state(c)}" for c in progress.contests)
            say(f"{progress.done:,} of {progress.planned:,} trials: {'; '.join(states)}")
        else:
            return
        self._last = now


class _Bars:
    """They start with the first trial, so that a model's download can draw its own bar."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._progress: Progress | None = None
        self._started = time.monotonic()

    def __call__(self, progress: Progress) -> None:
        first, self._progress = self._progress is None, progress
        if first:
            from rich.console import Console
            from rich.live import Live

            console = Console(stderr=True, markup=False, highlight=False, emoji=False)
            live = Live(
                console=console, get_renderable=self._draw, transient=True, redirect_stdout=False
            )
            self._stack.enter_context(live)

    def _draw(self) -> Table:
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        progress = self._progress
        assert progress
        table = Table.grid(padding=(0, 2))
        for contest in progress.contests:
            bar = ProgressBar(progress.pairs, len(contest.pairs), width=24)
            table.add_row(one_line(contest.name), bar, _state(contest))
        minutes, seconds = divmod(int(time.monotonic() - self._started), 60)
        count = f"{progress.done:,} of at most {progress.planned:,}"
        table.add_row("trials", count, f"{minutes}:{seconds:02}")
        return table


def _state(contest: Contest) -> str:
    if contest.decision:
        return f"{contest.decision.verdict} after {len(contest.pairs):,} pairs"
    return f"{contest.wins} better, {contest.losses} worse, of {len(contest.pairs):,} pairs"
