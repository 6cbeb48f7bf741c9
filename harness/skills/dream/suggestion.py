"""A validated edit as an ordinary candidate, in the repository that holds its skill."""

import difflib
import os
import secrets
from dataclasses import dataclass
from pathlib import Path

from harness.changes.candidate import Candidate, from_patch
from harness.changes.guard import Refused, inspect
from harness.changes.proposal import save_proposal
from harness.errors import UserError
from harness.probing.project import Project
from harness.skills.catalogue import Found, find_skills
from harness.skills.edits.document import Document
from harness.skills.edits.files import sha256
from harness.skills.edits.records import Edit, Kind
from harness.skills.edits.refusal import Refusal
from harness.skills.triggers.stage import Stage, own_stage, private_stage, stage_for

AUTHOR = "harness skills dream"


@dataclass(frozen=True)
class Suggestion:
    edit: Edit
    found: Found
    stage: Stage
    candidate: Candidate

    @property
    def holds_code(self) -> bool:
        """As when the skill runs a command at each load."""
        return bool(
            inspect(self.stage.project.resolver(), self.stage.commit, self.candidate.tree).code
        )

    @property
    def new_file(self) -> bytes:
        repo, path = self.stage.project.repo, self.stage.path_of(self.found.name)
        if repo.changed_paths(self.stage.commit, self.candidate.tree) != [path]:
            raise Refusal("other-files", f"{self.edit.patch} must change {path} and nothing else.")
        return repo.read(repo.entries(self.candidate.tree)[path])


def suggest(
    project: Project,
    found: Found,
    kind: Kind,
    old: bytes,
    new: bytes,
    *,
    dream_id: str,
    reason: str,
) -> Suggestion:
    """Raises Refusal when the guard refuses it."""
    stage = stage_for(project, find_skills(project), [found])
    repo, path = stage.project.repo, stage.path_of(found.name)
    entry, edit_id = stage.arm.files[path], secrets.token_hex(3)
    if repo.read(entry) != old:
        raise Refusal("file-changed", f"{found.path} has been changed meanwhile.")
    try:
        candidate = save_proposal(
            stage.project.resolver(),
            stage.commit,
            repo.edit(stage.commit, {path: repo.store(new, entry.mode)}),
            author=AUTHOR,
            title=f"Repair {edit_id}: {kind} of {found.name}",
            reason=reason,
            fields={"Lever": "skill", "Dream": dream_id},
        )
    except Refused as refused:
        raise Refusal("guard", " ".join(refused.faults)) from None
    lines = [text.decode().splitlines() for text in (old, new)]
    edit = Edit(
        id=edit_id,
        dream_id=dream_id,
        skill=found.name,
        kind=kind,
        path=str(found.path),
        diff="\n".join(difflib.unified_diff(lines[0], lines[1], "before", "after", lineterm="")),
        candidate=candidate.name,
        patch=os.path.relpath(str(candidate.patch_file), project.root),
        in_project=not stage.is_private,
        before_sha256=sha256(old),
        after_sha256=sha256(new),
        versions=versions(old, new),
    )
    return Suggestion(edit, found, stage, candidate)


def reopen(project: Project, edit: Edit) -> Suggestion:
    """Its patch, on the skills as they are now."""
    if edit.status != "suggested":
        raise UserError(f"The edit {edit.id} is {edit.status}, and no longer a suggestion.")
    catalogue, patch = find_skills(project), project.root / edit.patch
    same = (each for each in catalogue if each.path == Path(edit.path) and each.name == edit.skill)
    found = next((each for each in same if each.skill), None)
    own = own_stage(project)
    stage = own if edit.in_project else private_stage(project, own, catalogue, found)
    if not (found and stage and found.name in stage.arm.skills and patch.is_file()):
        raise Refusal("file-gone", f"{edit.path} or {edit.patch} has been moved or removed.")
    try:
        return Suggestion(edit, found, stage, from_patch(stage.project.repo, stage.commit, patch))
    except UserError:
        raise Refusal("file-changed", f"{edit.patch} no longer fits {edit.path}.") from None


def versions(old: bytes, new: bytes) -> tuple[str, str]:
    return Document.read(old).skill.version, Document.read(new).skill.version
