"""The arms of a probe: the baseline, and each candidate with what it changes."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.changes.arm import Arm
from harness.changes.candidate import (
    CANDIDATES,
    Candidate,
    find_candidate,
    from_patch,
    waiting_patches,
)
from harness.changes.guard import require_allowed
from harness.changes.resolve import Resolver
from harness.changes.rows import RowChange, changed_rows
from harness.changes.tree import is_within
from harness.config.harness import HARNESS_FILE
from harness.errors import UserError
from harness.probing.project import REPORTS, Project
from harness.store.trial import BASELINE


@dataclass(frozen=True)
class Entrant:
    candidate: Candidate
    arm: Arm
    changes: list[RowChange]
    paths: list[str]
    """Every file that the candidate changes, whether or not the harness reads it."""
    left_out: list[str]
    """Those that belong to the measurement."""
    code: Sequence[str] = ()
    """Those that run, in a machine-made candidate."""


@dataclass(frozen=True)
class Lineup:
    commit: str
    baseline: Arm
    entrants: list[Entrant]
    resolver: Resolver

    @property
    def arms(self) -> list[Arm]:
        return [self.baseline, *(entrant.arm for entrant in self.entrants)]


def find_candidates(project: Project, commit: str, written: Sequence[str]) -> list[Candidate]:
    """With none named, all that wait in candidates/."""
    repo, root = project.repo, project.root
    if written:
        found = (find_candidate(repo, root, commit, each) for each in written)
        return list({(each.name, each.tree): each for each in found}.values())
    if patches := waiting_patches(root):
        return [from_patch(repo, commit, path) for path in patches]
    raise UserError(
        f"There is no candidate: {CANDIDATES}/ holds no patch. Name a branch or a patch, "
        "or edit the harness and write `.` for the uncommitted edits."
    )


def line_up(resolver: Resolver, commit: str, candidates: Sequence[Candidate]) -> Lineup:
    _require_distinct_names(candidates)
    baseline = resolver.resolve(BASELINE, commit)
    entrants = [enter(resolver, commit, baseline, candidate) for candidate in candidates]
    return Lineup(commit, baseline, entrants, resolver)


def enter(resolver: Resolver, commit: str, baseline: Arm, candidate: Candidate) -> Entrant:
    repo = resolver.repo
    code = require_allowed(resolver, commit, candidate).code if candidate.author else ()
    paths = repo.changed_paths(commit, candidate.tree)
    if HARNESS_FILE in paths and HARNESS_FILE not in repo.entries(candidate.tree, HARNESS_FILE):
        raise UserError(
            f"`{candidate.name}` deletes {HARNESS_FILE}, which leaves no agent to measure. "
            "Restore the file."
        )
    arm = resolver.resolve(candidate.name, candidate.tree)
    measuring = resolver.measurement - {CANDIDATES, REPORTS}
    left_out = [path for path in paths if is_within(path, measuring)]
    return Entrant(candidate, arm, changed_rows(repo, baseline, arm), paths, left_out, code)


def require_loadable(lineup: Lineup) -> None:
    """A change that no agent could load would run as the baseline, and test nothing."""
    for entrant in lineup.entrants:
        for problem in entrant.arm.unreadable_skills:
            if problem not in lineup.baseline.unreadable_skills:
                raise UserError(f"`{entrant.arm.name}` has a skill that cannot load. {problem}")
    held = {path for arm in lineup.arms for path in arm.files}
    for arm in lineup.arms:
        for folder in arm.settings.skills:
            if not any(is_within(path, [folder]) for path in held):
                raise UserError(
                    f"harness.yaml in `{arm.name}` names the skills folder {folder}, which git "
                    "does not hold. Commit the skills, or correct the path."
                )


def _require_distinct_names(candidates: Sequence[Candidate]) -> None:
    taken = {BASELINE}
    for candidate in candidates:
        if candidate.name in taken:
            raise UserError(
                f"Two arms would be called `{candidate.name}`. Rename the patch, "
                f"or write a branch as heads/{candidate.name}."
            )
        taken.add(candidate.name)
