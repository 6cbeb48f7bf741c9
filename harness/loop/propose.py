"""Ask a model for one change that mends a finding, and store it as a candidate."""

import os
import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness.changes import surfaces
from harness.changes.arm import Arm
from harness.changes.candidate import from_patch, waiting_patches
from harness.changes.guard import inspect
from harness.changes.proposal import save_proposal
from harness.changes.tree import is_within
from harness.config.harness import HARNESS_FILE
from harness.errors import UserError
from harness.loop.diagnose import Diagnosis, Finding, diagnose
from harness.loop.draft import Builder, Draft
from harness.loop.material import gather
from harness.loop.model import Model, NoAnswer, baseline_arm, open_model
from harness.masking import Masker
from harness.models.ask import fenced
from harness.probing.held_out import PROPOSER, HeldOut
from harness.probing.lineup import line_up
from harness.probing.project import Project
from harness.store.database import Store
from harness.store.notes import JOURNAL, append_note
from harness.store.runs import RunStore

ROUNDS = 3
LEVERS = ("prompt", "skill", "script", "tool", "hook")
"""From the weakest."""
LONGEST_TITLE = 100


@dataclass(frozen=True)
class Proposal:
    name: str
    title: str
    reason: str
    finding: str
    lever: str
    tier: str
    """`composition`, or `code` when only a person may install it."""
    patch: Path


async def propose(project: Project, finding: str | None = None) -> Proposal:
    """For the finding with this id, or else the most severe."""
    diagnosis = diagnose(project)
    findings = diagnosis.findings if diagnosis else []
    chosen = next((each for each in findings if finding in (None, each.id)), None)
    if finding and not chosen:
        known = ", ".join(each.id for each in findings)
        fix = f"Its findings are: {known}." if known else "It has none. See `harness diagnose`."
        raise UserError(f"The diagnosis has no finding `{finding}`. {fix}")
    async with open_model(project) as model:
        return await make_proposal(project, model, diagnosis, chosen)


async def make_proposal(
    project: Project, model: Model, diagnosis: Diagnosis | None, finding: Finding | None
) -> Proposal:
    commit = project.repo.commit("HEAD")
    baseline = baseline_arm(project, commit)
    if HARNESS_FILE not in project.repo.entries(commit):
        raise UserError(f"A proposal is a patch on the baseline. Commit {HARNESS_FILE} first.")
    with project.store() as store:
        material = gather(project, store, baseline, diagnosis, finding)
        if not material.has_failures:
            raise NoAnswer(
                "There is no finding and no failing transcript to learn from. "
                "Run `harness observe` after some sessions, or `harness probe`."
            )
        prompt = shown = material.text()
        for _ in range(ROUNDS):
            said = await model.ask("propose", prompt, Draft, 16_000)
            draft = Masker(model.gateway.secrets).model(said)
            draft.cites = [note for note in material.citable if note in draft.cites]
            review = Review(project, store, commit, baseline, draft)
            if not review.faults:
                return review.save(finding.id if finding else "failing-transcripts")
            faults = "".join(f"\n- {fault}" for fault in review.faults)
            refused = fenced("your-last-proposal", draft.model_dump_json())
            prompt = f"{shown}\n\n{refused}\n\nThat was refused. Mend all of this:{faults}"
    append_note(project.root, JOURNAL, f"Refused the proposal {draft.title:.100}.{faults}")
    raise NoAnswer(f"{ROUNDS} proposals were refused, and none was stored. The last:{faults}")


class Review:
    """All that is wrong with a draft, at once."""

    def __init__(
        self, project: Project, store: Store, commit: str, baseline: Arm, draft: Draft
    ) -> None:
        self._project, self._store, self._commit = project, store, commit
        self._baseline, self._draft, self._resolver = baseline, draft, project.resolver()
        builder = Builder(self._resolver, commit, baseline)
        self._tree = builder.build(draft)
        inspection = inspect(self._resolver, commit, self._tree)
        self._code, self._levers = inspection.code, set[str]()
        self.faults = list(dict.fromkeys([*builder.faults, *inspection.faults]))
        if not 0 < len(draft.title.strip()) <= LONGEST_TITLE:
            self.faults.append(f"`title` must have 1 to {LONGEST_TITLE} characters.")
        if not draft.reason.strip():
            self.faults.append("`reason` is empty.")
        if inspection.arm:
            self._judge(inspection.arm)

    def _judge(self, arm: Arm) -> None:
        baseline = self._baseline
        self._levers = _levers(baseline, arm, self._code)
        if not self._levers and not self.faults:
            self.faults.append("It changes nothing that reaches the agent.")
        if len(self._levers) > 1 and not self._code:
            self.faults.append(f"It pulls {' and '.join(sorted(self._levers))}. Pull one lever.")
        self.faults += [p for p in arm.unreadable_skills if p not in baseline.unreadable_skills]
        for skill in arm.skills.values():
            known = baseline.skills[skill.name].problems if skill.name in baseline.skills else ()
            self.faults += [f"{skill.folder}: {p}." for p in skill.problems if p not in known]
        if RunStore(self._store).verdicts(arm.digest, baseline.digest):
            self.faults.append("This very change has been probed before.")
        elif self._waits_already():
            self.faults.append("This very change already waits in candidates/.")

    def _waits_already(self) -> bool:
        """Applying a patch is slow, so only those that name every changed file are tried."""
        repo = self._project.repo
        paths = " ".join(repo.changed_paths(self._commit, self._tree))
        words = re.findall(rb"\w+", os.fsencode(paths))  # git escapes other characters
        for path in waiting_patches(self._project.root):
            with suppress(UserError, OSError):
                named = all(map(path.read_bytes().__contains__, words))
                if named and from_patch(repo, self._commit, path).tree == self._tree:
                    return True
        return False

    def save(self, finding: str) -> Proposal:
        draft, lever = self._draft, max(self._levers, key=LEVERS.index)
        fields = {"Finding": finding, "Lever": lever}
        if draft.cites:
            fields["Cites"] = ", ".join(draft.cites)
        candidate = save_proposal(
            self._resolver,
            self._commit,
            self._tree,
            author=PROPOSER,
            title=draft.title,
            reason=draft.reason,
            fields=fields,
        )
        lineup = line_up(self._resolver, self._commit, [candidate])
        HeldOut(self._store).find_proposals(lineup)
        append_note(self._project.root, JOURNAL, f"Proposed {candidate.name}, for {finding}.")
        assert candidate.patch_file
        tier = "code" if self._code else "composition"
        return Proposal(
            candidate.name,
            candidate.title,
            draft.reason,
            finding,
            lever,
            tier,
            candidate.patch_file,
        )


def _levers(before: Arm, after: Arm, code: list[str]) -> set[str]:
    """Read from what changed, not from what the proposer calls it."""
    levers = set()
    if before.system != after.system:
        levers.add("prompt")
    if before.settings.tools != after.settings.tools:
        levers.add("tool")
    if before.settings.agent != after.settings.agent:
        levers.add("hook" if after.settings.agent.patches else "tool")
    skills = [skill.folder for arm in (before, after) for skill in arm.skills.values()]
    rows = {row.file for arm in (before, after) for row in arm.settings.prompt}
    for path, _ in before.files.items() ^ after.files.items():
        if path == HARNESS_FILE or path in rows:
            continue
        if surfaces.is_prose(path) and path not in code:
            levers.add("skill" if is_within(path, skills) else "prompt")
        elif "mcp" in posixpath.basename(path):
            levers.add("tool")
        else:
            is_host_setting = path.startswith((".claude/settings", ".codex/"))
            levers.add(
                "hook" if is_host_setting or path in after.settings.agent.patches else "script"
            )
    return levers
