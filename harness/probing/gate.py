"""The CI gate: HEAD against a base, measured by the base's own settings, suites and checks."""

import shlex
from dataclasses import replace
from pathlib import Path

from harness.changes.base import find_base, head_on
from harness.changes.candidate import Candidate
from harness.changes.repository import Repository
from harness.changes.tree import Tree, is_within
from harness.config.files import parse_settings
from harness.config.harness import HARNESS_FILE
from harness.config.probe import PROBE_FILE, ProbeSettings
from harness.errors import UserError
from harness.masking import Masker
from harness.probing.lineup import Lineup, line_up, require_loadable
from harness.probing.options import Options
from harness.probing.outline import outline_change, outline_run, unchanged
from harness.probing.project import REPORTS, Project, find_root
from harness.probing.run_folder import make_folder, new_result
from harness.reports.folder import write_run
from harness.reports.result import CandidateResult, ProbeResult, Spent
from harness.scratch import scratch_folder
from harness.store.database import STORE_FOLDER
from harness.suites.task import NO_TASKS


def run_gate(ref: str, options: Options) -> tuple[Path, ProbeResult]:
    """The project's folder, and the result."""
    here = Repository(Path.cwd())
    base = find_base(here, ref)
    root = _root_in(here, base) or find_root()
    repo = Repository(root)
    change = head_on(repo, base)
    _refuse_planted_evidence(repo)
    command = shlex.join(["harness", "gate", "--base", base[:12]])
    options = replace(options, unchanged_passes=True, command=command)
    settings = _settings_in(repo, base)
    if settings is None:
        return root, _first_pull_request(root, base, change, command)
    project = Project(root, settings, root)
    lineup = line_up(project.resolver(NO_TASKS), base, [change])
    if len({arm.digest for arm in lineup.arms}) == 1:
        return root, _nothing_to_measure(project, lineup, command)

    from harness.probing.api import wait_for
    from harness.probing.probe import run_probe

    with scratch_folder("harness-base-") as copy:
        project = Project(root, settings, repo.export_whole(base, copy))
        return root, wait_for(run_probe(project, base, [change], options))


def _root_in(here: Repository, base: str) -> Path | None:
    """By the base, so that a pull request cannot put a probe.yaml of its own nearer by."""
    for folder in (Path(here.prefix), *Path(here.prefix).parents):
        if here.git("ls-tree", base, "--", (folder / PROBE_FILE).as_posix()):
            return here.top / folder
    return None


def _settings_in(repo: Repository, base: str) -> ProbeSettings | None:
    tree = Tree(repo, base)
    if stored := tree.under(PROBE_FILE).get(PROBE_FILE):
        content = repo.read(tree.entries[stored])
        return parse_settings(ProbeSettings, content, f"{PROBE_FILE} in the base")
    return ProbeSettings() if HARNESS_FILE in tree.entries and tree.under("suites") else None


def _refuse_planted_evidence(repo: Repository) -> None:
    for path in repo.entries("HEAD", STORE_FOLDER, REPORTS):
        if is_within(path, [STORE_FOLDER]) or path == REPORTS:
            raise UserError(
                f"HEAD tracks {path}, where the gate keeps its own evidence. "
                f"Remove it: git rm -r --cached {path.split('/')[0]}"
            )


def _nothing_to_measure(project: Project, lineup: Lineup, command: str) -> ProbeResult:
    """Most pull requests end here."""
    require_loadable(lineup)
    result, (entrant,) = new_result(), lineup.entrants
    result.command, result.spent = command, Spent(usd=0)
    result.candidates = [unchanged(entrant, passed=True)]
    outline_run(result, lineup, project.settings)
    outline_change(result.candidates[0], entrant)
    result = Masker().model(result)
    write_run(make_folder(project.root, result), result, [])
    return result


def _first_pull_request(root: Path, base: str, change: Candidate, command: str) -> ProbeResult:
    """There is no gate to hold it to yet, and its own settings are not trusted with a key."""
    project = Project.find(root)
    project.resolver().resolve(change.name, change.tree)
    reason = (
        f"The base has no {PROBE_FILE} yet. The new settings and suites are "
        "valid, and they gate every pull request after this one."
    )
    result = new_result()
    result.command, result.baseline = command, base
    result.candidates = [
        CandidateResult(name=change.name, verdict="unchanged", passed=True, reason=reason)
    ]
    write_run(make_folder(root, result), result, [])
    return result
