"""`harness.probe`: the probe as one Python call."""

import asyncio
import shlex
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from harness.errors import UserError
from harness.probing.adopt import keep_best, require_keepable
from harness.probing.lineup import find_candidates
from harness.probing.options import Options, Progress
from harness.probing.probe import run_probe
from harness.probing.project import Project
from harness.reports.result import ProbeResult

Written = str | PathLike[str]


def probe(
    *candidates: Written | Sequence[Written],
    baseline: str = "HEAD",
    root: Written | None = None,
    full: bool = False,
    fresh: bool = False,
    keep: bool = False,
    cluster: str | None = None,
    on_progress: Callable[[Progress], None] = lambda _: None,
) -> ProbeResult:
    """Probe branches, patches or "." (the uncommitted edits); with none, all of candidates/.

    `root` is a folder of the project, by default the current one. `full` turns early stopping
    off, `fresh` turns reuse off, and `keep` commits the best candidate that passes. `cluster`
    is the address of a Dask scheduler, whose workers then run the trials.
    Bad input raises `harness.UserError` before anything is spent.
    """
    written = [
        fspath(each)
        for given in candidates
        for each in ([given] if isinstance(given, str | PathLike) else given)
    ]
    project = Project.find(Path(root) if root else None)
    with closing(project.repo):
        commit = find_baseline(project, baseline, keep=keep)
        found = find_candidates(project, commit, written)
        if keep:
            require_keepable(project, commit, found)
        command = probe_command(written or [each.name for each in found], commit, full=full)
        options = Options(
            full=full, fresh=fresh, cluster=cluster, command=command, on_progress=on_progress
        )
        result = wait_for(run_probe(project, commit, found, options))
        if keep and result.passed:
            keep_best(project, found, result)
        return result


def find_baseline(project: Project, ref: str, *, keep: bool) -> str:
    commit = project.repo.commit(ref)
    if keep and commit != project.repo.commit("HEAD"):
        raise UserError("--keep commits on top of HEAD, so HEAD must be the baseline.")
    return commit


def probe_command(names: Sequence[str], commit: str, *, full: bool) -> str:
    flags = ["--baseline", commit[:12], *(["--full"] if full else [])]
    return shlex.join(["harness", "probe", *names, *flags])


def wait_for[T](work: Coroutine[Any, Any, T]) -> T:
    """Run it to its end, also from a notebook, whose own event loop is already running."""
    if asyncio._get_running_loop() is None:
        return asyncio.run(work)
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work).result()
