"""What one probe may do differently from probe.yaml."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.models.budget import Spent
    from harness.probing.contest import Contest


@dataclass(frozen=True)
class Progress:
    planned: int
    """Trials, when no candidate is decided early."""
    done: int
    pairs: int
    """Planned for each candidate."""
    contests: Sequence[Contest]
    spent: Spent


@dataclass(frozen=True)
class Options:
    full: bool = False
    """No early stopping."""
    fresh: bool = False
    """No reuse of stored trials."""
    same_arms: bool = False
    """An A/A run: a candidate that equals the baseline is run, not called `unchanged`."""
    dry_run: bool = False
    cluster: str | None = None
    """The address of a Dask scheduler, whose workers run the trials."""
    unchanged_passes: bool = False
    command: str = ""
    """The command that reproduces the run."""
    on_progress: Callable[[Progress], None] = lambda _: None
