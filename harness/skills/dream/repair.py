"""One skill in a dream: a proposal, its guidance, and each of its edits as far as it may go."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from harness.changes.surfaces import INLINE_COMMAND
from harness.errors import Outage, Stop, UserError
from harness.masking import LogMasker, Masker
from harness.models.ask import Unreadable
from harness.probing.project import Project
from harness.skills.dream import landing
from harness.skills.dream.dreamer import Dreamer, OverBudget
from harness.skills.dream.pack import Patient, is_busy, pack, shows_gap
from harness.skills.dream.proof import held_out_cases, prove
from harness.skills.dream.proposal import LEAST_CONFIDENCE, Proposal
from harness.skills.dream.record import Repair
from harness.skills.dream.suggestion import Suggestion, suggest
from harness.skills.edits.description import with_description
from harness.skills.edits.records import Edit, Edits, Kind
from harness.skills.edits.refusal import Refusal
from harness.skills.edits.section import with_section
from harness.skills.records import Records
from harness.skills.scan import unsafe
from harness.skills.triggers.generate import has_too_few


@dataclass
class Repairer:
    project: Project
    dreamer: Dreamer
    patient: Patient
    repair: Repair
    """Filled in as the work goes, so that it tells of a dream that was cut short too."""

    def __post_init__(self) -> None:
        self.store, self.dream_id = self.dreamer.store, self.dreamer.dream.id
        self.records, self.found = Records(self.store), self.patient.found

    async def run(self) -> None:
        """Raises OverBudget, and whatever stopped the model or a probe."""
        repair, found = self.repair, self.found
        if is_busy(self.records, found.name, self.project.settings.skills):
            repair.status, repair.reasons = "skipped", ["skill-busy: An agent is using it now."]
            return
        file = found.path.read_bytes()
        try:
            proposal = await self._proposal(file)
            with self.records.revising(found.name, found.version) as belief:
                proposal.teach(belief.learned, repair.case_ids, self.dream_id)
                self.records.mark_dreamed(repair.case_ids, self.dream_id)
            _require_safe(proposal, found.description, found.skill.body if found.skill else "")
        except Refusal as refusal:
            repair.status, repair.reasons = "rejected", [str(refusal)]
            return
        has_edit = proposal.description_edit or proposal.body_addition
        if found.root.source == "distilled" or found.root.is_hosts or not has_edit:
            repair.status, repair.reasons = "suggested", ["guidance-only: No file is edited."]
            return
        await self._edit_all(proposal, file)

    async def _proposal(self, file: bytes) -> Proposal:
        belief = self.records.belief(self.found.name, self.found.version)
        try:
            text, masker = file.decode(errors="replace"), LogMasker(self.dreamer.gateway.secrets)
            said = await self.dreamer.propose(pack(self.patient, belief, text, masker))
        except Unreadable:
            raise Refusal("invalid-json", "Twice, the reply was not the JSON asked for.") from None
        masked = Masker(self.dreamer.gateway.secrets).data(said.model_dump())
        proposal = self.repair.proposal = Proposal.model_validate(masked)
        if proposal.confidence < LEAST_CONFIDENCE:
            raise Refusal("low-confidence", f"{proposal.confidence:g} is under {LEAST_CONFIDENCE}.")
        if proposal.is_empty:
            raise Refusal("empty-proposal", "It holds no edit and no guidance.")
        return proposal

    async def _edit_all(self, proposal: Proposal, file: bytes) -> None:
        shown = any(shows_gap(c) and c.id in proposal.remove_claim for c in self.patient.cases)
        describe = partial(with_description, removes_claim=shown)
        wanted: list[tuple[Kind, Callable[[bytes, str], bytes], str | None]] = [
            ("description", describe, proposal.description_edit),
            ("body", with_section, proposal.body_addition),
        ]
        statuses = set()
        for kind, editor, text in wanted:
            if not text:
                continue
            try:
                new = editor(file, text)
                edit = await self._edit(kind, file, new, proposal.diagnosis)
            except Refusal as refusal:
                self.repair.reasons.append(str(refusal))
                continue
            statuses.add(edit.status)
            file = new if edit.in_force else file
        self.repair.status = "suggested" if "suggested" in statuses else "rejected"
        if "applied" in statuses:
            self.repair.status = "applied"

    async def _edit(self, kind: Kind, old: bytes, new: bytes, reason: str) -> Edit:
        suggestion = suggest(
            self.project, self.found, kind, old, new, dream_id=self.dream_id, reason=reason
        )
        edit, edits = suggestion.edit, Edits(self.store)
        edits.save(edit)
        self.repair.edit_ids.append(edit.id)
        if not self.found.editable or edit.in_project:
            why = self.found.refusal or "source"
            edit.reasons.append(f"not-editable: It is never written unattended ({why}).")
        elif not self.project.settings.skills.dream.auto_apply:
            edit.reasons.append("auto-apply-off: It waits for you.")
        elif suggestion.holds_code:
            edit.reasons.append("needs-review: The skill runs commands, so only you may adopt it.")
        else:
            await self._apply_if_proved(suggestion)
        edits.save(edit)
        self.repair.reasons += [each for each in edit.reasons if each not in self.repair.reasons]
        return edit

    async def _apply_if_proved(self, suggestion: Suggestion) -> None:
        project, store, edit = self.project, self.store, suggestion.edit
        try:
            cases = held_out_cases(project, store, edit.skill)
            if edit.kind == "description" and has_too_few(cases, edit.skill):
                await self.dreamer.write_cases(self.found)
            proof = await prove(project, store, suggestion, unattended=True)
            edit.reasons.append(proof.reason)
            if proof.outcome == "confirmed":
                landing.write(project, store, suggestion)
            elif proof.outcome == "refuted":
                edit.status = "rejected"
                (project.root / edit.patch).unlink(missing_ok=True)
        except (Refusal, OverBudget) as error:
            edit.reasons.append(str(error))
        except (UserError, Outage, Stop, Unreadable) as error:
            edit.reasons.append(Masker().text(f"unproven: {error}"))


def _require_safe(proposal: Proposal, description: str, body: str) -> None:
    """Either edit unsafe rejects both."""
    for new, old in ((proposal.description_edit, description), (proposal.body_addition, body)):
        if new and (why := unsafe(new, old)):
            raise Refusal("unsafe-content", why)
        if new and INLINE_COMMAND.search(new):
            raise Refusal("unsafe-content", "a command that the host would run at each load")
