"""Free the space of old runs, reports and cached workspaces, and keep all that is evidence."""

import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from harness.changes.repository import NoRepository
from harness.errors import Stop
from harness.probing.history import adoptions
from harness.probing.project import REPORTS, Project
from harness.probing.run_folder import started_at
from harness.sandbox.folders import is_real_folder, remove_tree, walk
from harness.sandbox.templates import drop_template, unused_templates
from harness.store.database import STORE_FOLDER, Store
from harness.store.locks import only_one
from harness.store.pruning import drop_runs, run_starts, unfinished_runs
from harness.trials.bench import IN_USE, WORKSPACES

DAYS = 30


@dataclass
class Pruned:
    dry_run: bool
    runs: list[str] = field(default_factory=list)
    """Each goes from the store and from reports/."""
    trials: int = 0
    judgements: int = 0
    workspaces: int = 0
    bytes: int = 0
    kept: dict[str, int] = field(default_factory=dict)
    """How many runs stay, by reason."""


def prune(project: Project, *, days: float | None, latest: int, dry_run: bool) -> Pruned:
    """Drop what is older than `days`. By default, no trial that could be reused is that old."""
    if days is None:
        days = max(DAYS, project.settings.reuse_hours / 24)
    before = time.time() - days * 86400
    pruned = Pruned(dry_run)
    if not (project.root / STORE_FOLDER).exists() and not _report_folders(project.root / REPORTS):
        return pruned
    with project.store() as store, only_one(store.folder, IN_USE) as alone:
        if not alone:
            raise Stop("A probe is running here, so nothing was pruned. Try again when it ends.")
        reports = _report_folders(project.root / REPORTS)
        starts = {run: started_at(run) or 0 for run in reports} | run_starts(store)
        reasons = _reasons_to_keep(project, store, starts, before, latest)
        pruned.runs = sorted(starts.keys() - reasons.keys())
        pruned.kept = dict(Counter(reasons.values()))
        # Files go first: on a full disk, the store needs room to change.
        for folder in (reports[run] for run in pruned.runs if run in reports):
            pruned.bytes += _size(folder)
            if not dry_run:
                remove_tree(folder)
        for folder in unused_templates(store.folder / WORKSPACES, before):
            pruned.workspaces += 1
            pruned.bytes += _size(folder)
            if not dry_run:
                drop_template(folder)
        dropped = drop_runs(store, pruned.runs, before, dry_run=dry_run)
    pruned.trials, pruned.judgements = dropped.trials, dropped.judgements
    pruned.bytes += dropped.freed
    return pruned


def _report_folders(reports: Path) -> dict[str, Path]:
    """Only those that harness named. Anything else there is the user's own."""
    return {
        path.name: path
        for path in reports.glob("*")
        if started_at(path.name) and is_real_folder(path)
    }


def _reasons_to_keep(
    project: Project, store: Store, starts: dict[str, float], before: float, latest: int
) -> dict[str, str]:
    rules = _known_to_git(project) | {
        "unfinished": unfinished_runs(store),
        "recent": {run for run, started in starts.items() if started >= before},
        "among the latest": set(sorted(starts, key=starts.__getitem__, reverse=True)[:latest]),
    }
    reasons: dict[str, str] = {}
    for reason, runs in rules.items():
        for run in runs & starts.keys():
            reasons.setdefault(run, reason)
    return reasons


def _known_to_git(project: Project) -> dict[str, set[str]]:
    try:
        repo = project.repo
    except NoRepository:
        return {}
    reports = (path for path in repo.tracked() if path.startswith(f"{REPORTS}/"))
    return {
        "adopted": {each.run for each in adoptions(repo, "--all", "--reflog")},
        "tracked by git": {path.split("/")[1] for path in reports},
    }


def _size(folder: Path) -> int:
    return sum(entry.stat(follow_symlinks=False).st_size for _, entry in walk(folder))
