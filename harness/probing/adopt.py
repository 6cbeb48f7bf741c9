"""Commit a change that passed, with its evidence, and undo one."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness.changes.candidate import CANDIDATES, UNCOMMITTED, Candidate
from harness.changes.commit import Busy, Committer, Edits
from harness.changes.repository import GitFailed, Repository
from harness.config.harness import HARNESS_FILE
from harness.errors import UserError
from harness.masking import Masker
from harness.probing.bundle import NeedsReview, write_bundle
from harness.probing.evidence import Evidence, find_evidence
from harness.probing.held_out import PROPOSER
from harness.probing.history import Adoption, find_adoption, trailers
from harness.probing.lineup import Entrant, Lineup, line_up
from harness.probing.live_rows import publish_rows
from harness.probing.project import Project
from harness.reports.figures import some
from harness.reports.result import CandidateResult, ProbeResult
from harness.store.database import STORE_FOLDER
from harness.store.notes import LESSONS, note_once
from harness.suites.task import Measurement


class NotPassed(UserError):
    """The change has no passing verdict on this baseline."""

    exit_code = 1


class Conflict(UserError):
    """The lines that a revert would restore have been edited since."""


def adopt(
    project: Project,
    baseline: str,
    candidate: Candidate,
    *,
    force: bool = False,
    measurement: Measurement | None = None,
) -> Adoption:
    """Commit the harness's files of a candidate that was built on `baseline`, which is HEAD.

    Nothing else that it changes was measured, so nothing else is committed. Machine-made code
    is never committed: it raises NeedsReview.
    """
    repo = project.repo
    lineup = line_up(project.resolver(measurement), baseline, [candidate])
    with Committer.locked(repo) as committer:
        if repo.commit("HEAD") != baseline:
            raise Busy("HEAD is not the baseline of this change. Probe it against HEAD.")
        (entrant,) = lineup.entrants
        evidence = _require_evidence(project, lineup, entrant, force=force)
        if entrant.code:
            bundle = write_bundle(project, lineup, entrant, _figures(evidence))
            raise NeedsReview(candidate.name, bundle)
        edits = _measured_edits(project, lineup, entrant)
        if candidate.name == UNCOMMITTED:
            _refuse_strays(repo, entrant, edits)
        unmeasured = [path for path in entrant.paths if path not in edits]
        patch = _waiting_patch(project, candidate)
        if patch in repo.entries(baseline) and not committer.unsaved(baseline, {patch: None}):
            edits = {**edits, patch: None}
        if candidate.name == UNCOMMITTED:
            candidate = replace(candidate, title=f"Edit {some(list(edits), 2)}")
        message = _message(project, candidate, evidence, unmeasured)
        adoption = find_adoption(repo, committer.commit(baseline, edits, message))
        wind_up(project, adoption, patch, _figures(evidence))
    return adoption


def wind_up(project: Project, adoption: Adoption, patch: str, figures: str) -> None:
    """What follows an adoption's commit. After a kill it can be done again."""
    if patch and (project.root / patch).exists():
        set_aside(project, project.root / patch, adoption.id[:12])
    note_once(project.root, LESSONS, f"Adopted {adoption.title} ({adoption.id[:12]}).", figures)
    publish_rows(project)


def require_keepable(project: Project, baseline: str, candidates: Sequence[Candidate]) -> None:
    """Raise before the probe what `keep_best` would raise after it."""
    if edited := [each for each in candidates if each.name == UNCOMMITTED]:
        lineup = line_up(project.resolver(), baseline, edited)
        (entrant,) = lineup.entrants
        _refuse_strays(project.repo, entrant, _measured_edits(project, lineup, entrant))


def keep_best(project: Project, candidates: Sequence[Candidate], result: ProbeResult) -> None:
    """Only one is adopted, as the others were not measured on top of it."""

    def merit(each: CandidateResult) -> tuple[bool, float]:
        field = "seconds" if result.gate.objective == "latency" else result.gate.objective
        saving = (getattr(each.baseline, field) or 0) - (getattr(each.candidate, field) or 0)
        return each.verdict == "improved", (each.delta or 0) if field == "score" else saving

    best = max((each for each in result.candidates if each.passed), key=merit)
    candidate = next(each for each in candidates if each.name == best.name)
    try:
        result.adopted = adopt(project, result.baseline, candidate).id
    except NeedsReview as packed:
        result.warnings.append(str(packed))
    except UserError as error:
        raise UserError(
            f"`{best.name}` passed (see {result.report}) and was not committed. {error} "
            f"Then run `harness adopt {best.name}`."
        ) from None


def revert(project: Project, written: str, reason: str = "") -> Adoption:
    """Undo an adoption in a commit of its own. Doing so twice changes nothing."""
    repo = project.repo
    with Committer.locked(repo) as committer:
        adoption = find_adoption(repo, written)
        if not adoption.reverted_by:
            _commit_revert(repo, committer, adoption, reason)
        note_once(project.root, LESSONS, f"Reverted {adoption.title} ({adoption.id[:12]}).", reason)
        publish_rows(project)
    return find_adoption(repo, adoption.id)


def _commit_revert(repo: Repository, committer: Committer, adoption: Adoption, reason: str) -> None:
    head = repo.commit("HEAD")
    try:
        tree = repo.apply(head, repo.patch(adoption.id, f"{adoption.id}^"))
    except GitFailed as error:
        raise Conflict(
            f"The lines that {adoption.id[:12]} changed have been edited since, so nothing "
            f"was reverted. Run `git revert {adoption.id[:12]}` and resolve it. "
            f"Git says:\n{error}"
        ) from None
    entries = repo.entries(tree)
    edits = {path: entries.get(path) for path in repo.changed_paths(head, tree)}
    parts = [f'Revert "{adoption.title}"', reason, trailers(repo, reverts=adoption.id)]
    committer.commit(head, edits, "\n\n".join(filter(None, parts)))


def _require_evidence(
    project: Project, lineup: Lineup, entrant: Entrant, *, force: bool
) -> Evidence | None:
    name = entrant.candidate.name
    if entrant.arm.digest == lineup.baseline.digest:
        raise NotPassed(f"`{name}` changes nothing in the harness, so there is nothing to adopt.")
    evidence = find_evidence(project, lineup.baseline.digest, entrant.arm.digest)
    if force or (evidence and evidence.result.passed):
        return evidence
    if evidence:
        result = evidence.result
        raise NotPassed(
            f"`{name}` got the verdict {result.verdict} in run {evidence.run}. {result.reason}"
        )
    if entrant.candidate.author == PROPOSER and not project.has_suites:
        raise NotPassed(
            f"`{name}` needs a verdict on tasks that its author never saw, and there is no suite. "
            "Add one, or read the patch and adopt it with --force."
        )
    raise NotPassed(
        f"`{name}` has no verdict as it now stands, on this baseline, by these suites and this "
        f"gate. Run `harness probe {name}` first."
    )


def _measured_edits(project: Project, lineup: Lineup, entrant: Entrant) -> Edits:
    arms = (lineup.baseline, entrant.arm)
    measured = {path for arm in arms for path in (*arm.files, *arm.link_targets)}
    entries = project.repo.entries(entrant.candidate.tree)
    return {path: entries.get(path) for path in entrant.paths if path in measured}


def _refuse_strays(repo: Repository, entrant: Entrant, edits: Edits) -> None:
    """A program's files are the whole tree, where notes and secrets may lie about.

    They were probed, so they cannot be left out. The user must say that they belong.
    """
    arm = entrant.arm
    chosen = {HARNESS_FILE, *arm.settings.named_paths, *arm.link_targets, *repo.tracked()}
    folders = tuple(f"{path}/" for path in arm.settings.named_paths)

    def belongs(path: str) -> bool:
        below = (path.removeprefix(folder) for folder in folders if path.startswith(folder))
        return path in chosen or any("/." not in f"/{rest}" for rest in below)

    if strays := [path for path, entry in edits.items() if entry and not belongs(path)]:
        raise UserError(
            f"Adopting `.` would commit files that git does not track: {some(strays, 10)}. "
            "`git add` those that the agent needs, and move the rest or list them in .gitignore."
        )


def _waiting_patch(project: Project, candidate: Candidate) -> str:
    """Its path, when it lies in candidates/, where it would be probed again."""
    file = candidate.patch_file
    waiting = file is not None and file.parent == project.root / CANDIDATES
    return f"{CANDIDATES}/{file.name}" if file and waiting else ""


def set_aside(project: Project, patch: Path, label: str) -> None:
    backups = project.root / STORE_FOLDER / "backups"
    backups.mkdir(parents=True, exist_ok=True)
    shutil.move(patch, backups / f"{label}-{patch.name}")


def _message(
    project: Project, candidate: Candidate, evidence: Evidence | None, unmeasured: list[str]
) -> str:
    passed = evidence.result.verdict if evidence and evidence.result.passed else "forced"
    run = evidence.run if evidence else ""
    parts = [
        candidate.title or f"Adopt {candidate.name}",
        candidate.description,
        _figures(evidence),
        f"Not measured, so left out: {some(unmeasured, 20)}" if unmeasured else "",
        trailers(project.repo, candidate=candidate.name, verdict=passed, run=run),
    ]
    return Masker().text("\n\n".join(filter(None, parts)))


def _figures(evidence: Evidence | None) -> str:
    if evidence is None:
        return "Forced, with no probe."
    result = evidence.result
    lines = [f"{'' if result.passed else 'Forced. '}Verdict: {result.verdict}. {result.reason}"]
    if result.interval and result.p_value is not None:
        low, high = result.interval
        lines.append(
            f"Score {result.baseline_mean:.3f} to {result.candidate_mean:.3f} on {result.tasks} "
            f"tasks: {result.delta:+.3f}, {result.level:.0%} interval {low:+.3f} to {high:+.3f}, "
            f"p = {result.p_value:.2g}, claim: {result.claim}."
        )
    if result.earlier_attempts:
        lines.append(f"Earlier attempts with other trials: {result.earlier_attempts}.")
    return "\n".join(lines)
