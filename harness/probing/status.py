"""What waits for a verdict, what the latest runs found, and what was adopted."""

from dataclasses import dataclass, replace
from pathlib import Path

from harness.changes.candidate import from_patch, waiting_patches
from harness.changes.commit import Committer
from harness.errors import UserError
from harness.probing.evidence import EvidenceFinder
from harness.probing.history import Adoption, adoptions
from harness.probing.lineup import Lineup, enter, line_up
from harness.probing.project import Project
from harness.reports.result import CandidateResult
from harness.store.database import Store
from harness.store.runs import RunStore

RECENT_VERDICTS = 10


@dataclass(frozen=True)
class Standing:
    name: str
    title: str
    verdict: str
    """A verdict, `unprobed` or `unreadable`."""
    reason: str = ""
    passed: bool = False
    run: str | None = None
    lever: str = ""
    """What kind of change a proposer says it is."""


@dataclass(frozen=True)
class Status:
    baseline: str
    candidates: list[Standing]
    """The patches in candidates/, each with its verdict on the present baseline."""
    verdicts: list[Standing]
    """The latest, of any candidate on any baseline."""
    history: list[Adoption]


def read_status(project: Project) -> Status:
    with Committer.locked(project.repo):
        head = project.repo.commit("HEAD")
    with project.store() as store:
        recent = RunStore(store).latest(RECENT_VERDICTS)
        candidates = _standings(project, store, head)
    return Status(
        baseline=head,
        candidates=candidates,
        verdicts=[_of(CandidateResult.model_validate_json(v.result), v.run) for v in recent],
        history=adoptions(project.repo),
    )


def _standings(project: Project, store: Store, head: str) -> list[Standing]:
    if not (patches := waiting_patches(project.root)):
        return []
    finder = EvidenceFinder(project, store)
    try:
        lineup = line_up(project.resolver(), head, [])
        return [_standing(project, lineup, finder, patch) for patch in patches]
    except UserError as error:
        return [_unreadable(patch, error) for patch in patches]


def _standing(project: Project, lineup: Lineup, finder: EvidenceFinder, patch: Path) -> Standing:
    baseline = lineup.baseline
    try:
        candidate = from_patch(project.repo, lineup.commit, patch)
        arm = enter(lineup.resolver, lineup.commit, baseline, candidate).arm
    except UserError as error:
        return _unreadable(patch, error)
    lever = candidate.field("Lever")
    if arm.digest == baseline.digest:
        return Standing(candidate.name, candidate.title, "unchanged", lever=lever)
    if evidence := finder.find(baseline.digest, arm.digest):
        named = {"name": candidate.name, "title": candidate.title}
        return replace(_of(evidence.result.model_copy(update=named), evidence.run), lever=lever)
    return Standing(candidate.name, candidate.title, "unprobed", lever=lever)


def _unreadable(patch: Path, error: UserError) -> Standing:
    return Standing(patch.stem, "", "unreadable", str(error))


def _of(result: CandidateResult, run: str) -> Standing:
    return Standing(result.name, result.title, result.verdict, result.reason, result.passed, run)
