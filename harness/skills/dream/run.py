"""One dream: find the skills that went wrong, repair each, and record it all."""

import asyncio
import secrets
import sqlite3
import time
from contextlib import suppress
from datetime import UTC, datetime

from harness.errors import Outage, Stop, UserError
from harness.masking import Masker
from harness.models.gateway import Gateway
from harness.probing.project import Project
from harness.skills.catalogue import find_skills
from harness.skills.dream.dreamer import Dreamer, OverBudget
from harness.skills.dream.journal import summary
from harness.skills.dream.landing import follow_history
from harness.skills.dream.pack import Patient, find_patients
from harness.skills.dream.record import Before, Dream, Dreams, Repair, Status, Trigger
from harness.skills.dream.repair import Repairer
from harness.skills.live import refresh
from harness.skills.metrics import overall
from harness.skills.records import Records
from harness.store.database import STORE_FOLDER, Store
from harness.store.locks import only_one
from harness.store.mailbox import post_notice
from harness.store.notes import JOURNAL, append_note

LONGEST_SECONDS = 1800
FAILURES = (UserError, Outage, Stop, OSError)


async def dream(project: Project, trigger: Trigger = "manual") -> Dream:
    """A failure of the model or the store is recorded in the result, not raised."""
    run, settings = _new(project, trigger), project.settings.skills
    if not settings.enabled or (trigger == "schedule" and not settings.dream.enabled):
        return _end(run, "skipped", "It is off. Set `skills: {enabled: true}` in probe.yaml.")
    try:
        with only_one(project.root / STORE_FOLDER, "dream") as held, project.store() as store:
            if not held:
                return _end(run, "skipped", "Another dream is running.")
            await _recorded(project, store, run)
    except (UserError, OSError, sqlite3.Error) as error:
        _end(run, "failed" if run.skills else "skipped", f"The store cannot be used: {error}")
    else:
        with suppress(UserError):  # A broken harness.yaml is already in the record.
            refresh(project)
    return run


def record_missed(project: Project, why: str) -> Dream:
    run = _end(_new(project, "schedule"), "skipped", why)
    with project.store() as store:
        Dreams(store).save(run)
    append_note(project.root, JOURNAL, summary(run))
    return run


async def _recorded(project: Project, store: Store, run: Dream) -> None:
    dreams = Dreams(store)
    for killed in (each for each in dreams.latest(5) if each.status == "running"):
        dreams.save(_end(killed, "failed", "It was interrupted."))
    dreams.save(run)
    try:
        async with asyncio.timeout(LONGEST_SECONDS):
            await _repair_all(project, store, run)
    except TimeoutError:
        _end(run, "partial", f"It ran out of its {LONGEST_SECONDS // 60} minutes.")
    except OverBudget as error:
        _end(run, "partial", str(error))
    except FAILURES as error:
        _end(run, "failed", str(error))
    else:
        error_of_skill = next((each.error for each in run.skills if each.error), None)
        _end(run, "partial" if error_of_skill else "ok", error_of_skill)
    finally:
        dreams.save(run if run.ended_at else _end(run, "failed", "It was interrupted."))
    append_note(project.root, JOURNAL, summary(run))
    if any(each.edit_ids for each in run.skills):
        post_notice(project.root, f"{summary(run)} See `harness skills journal`.")


async def _repair_all(project: Project, store: Store, run: Dream) -> None:
    settings, records, catalogue = (
        project.settings.skills.dream,
        Records(store),
        find_skills(project),
    )
    follow_history(project, store)
    figures = overall([records.belief(each.name, each.version) for each in catalogue])
    run.before = Before(
        consciousness=figures.consciousness,
        episodes=figures.loads,
        wasted_tokens=figures.wasted_tokens,
    )
    patients = find_patients(records, catalogue, settings.score_threshold)
    run.cases = sum(len(each.cases) for each in patients)
    if not patients:
        return
    model = project.model_for("skills")
    async with Gateway(project.settings) as gateway:
        await gateway.prepare(model)
        dreamer = Dreamer(gateway, model, store, settings, run)
        for patient in patients:
            await _repair(project, dreamer, patient)
            Dreams(store).save(run)


async def _repair(project: Project, dreamer: Dreamer, patient: Patient) -> None:
    repair = Repair(skill=patient.found.name, case_ids=[case.id for case in patient.cases])
    dreamer.dream.skills.append(repair)
    try:
        await Repairer(project, dreamer, patient, repair).run()
    except OverBudget as error:
        repair.status, repair.reasons = "rejected", [str(error)]
        raise
    except FAILURES as error:
        repair.status, repair.error = "error", Masker(dreamer.gateway.secrets).text(str(error))


def _new(project: Project, trigger: Trigger) -> Dream:
    now = datetime.now(UTC)
    return Dream(
        id=f"{now:%Y%m%d}-{secrets.token_hex(2)}",
        trigger=trigger,
        started_at=now.timestamp(),
        mode="auto-apply" if project.settings.skills.dream.auto_apply else "suggest",
    )


def _end(run: Dream, status: Status, error: str | None = None) -> Dream:
    run.status, run.error, run.ended_at = status, error and Masker().text(error), time.time()
    return run
