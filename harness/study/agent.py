"""Running one job: a fresh agent, its desk and a deadline."""

import asyncio
import secrets
import time
from pathlib import Path

from harness.agents.loop import AgentLoop
from harness.errors import AgentFailed, Outage, Stop, UserError
from harness.masking import Masker
from harness.models.gateway import Gateway
from harness.models.meter import Meter
from harness.probing.project import Project
from harness.store.database import Store
from harness.store.spending import Spending
from harness.study.desk import Desk
from harness.study.jobs import Job, Jobs, JobStatus
from harness.study.leases import Idle, Lease, LeaseLost, Leases

PROMPTS = Path(__file__).parent / "prompts"
SPARE_CALLS = 30
"""Model calls that a job may make beyond one for each page."""


async def run_next_job(project: Project, store: Store) -> JobStatus | Idle:
    """Cancelling it returns the job to `pending`."""
    leases = Leases(store, project.settings.study)
    if idle := leases.why_idle():
        return idle
    async with Gateway(project.settings) as gateway:
        # Before the claim, so that a missing key costs neither a job nor an attempt.
        await gateway.prepare(model := project.model_for("study"))
        lease = leases.claim(session=f"study-{secrets.token_hex(6)}")
        if isinstance(lease, Idle):
            return lease
        meter = Meter()
        try:
            await _study(project, store, lease, gateway, model, meter)
        except TimeoutError, LeaseLost:
            seconds = project.settings.study.timeout_seconds
            leases.fail(lease, f"It timed out after {seconds:g} s (`study.timeout_seconds`).")
        except (AgentFailed, Outage, Stop, UserError) as error:
            leases.fail(lease, Masker(gateway.secrets).text(str(error)))
        except Exception as error:
            # Left pending, it would take the head of the queue and the budget every day.
            leases.fail(lease, f"It met an unexpected {type(error).__name__}.")
            raise
        finally:
            leases.release(lease)
            tokens = meter.tokens.total if meter.tokens else 0
            Spending(store).settle(lease.attempt, tokens, meter.cost)
    return Jobs(store).status(lease.job)


async def _study(
    project: Project, store: Store, lease: Lease, gateway: Gateway, model: str, meter: Meter
) -> None:
    settings = project.settings.study
    job, leases = Jobs(store).get(lease.job), Leases(store, settings)
    desk = Desk(store, leases, lease, job, meter)
    meter.max_calls = SPARE_CALLS + sum(source.pages for source in job.sources)
    messages = [
        {"role": "system", "content": _system_prompt(settings.persona, job)},
        {"role": "user", "content": "Begin with study_input."},
    ]
    async with asyncio.timeout(lease.deadline - time.time()):
        await AgentLoop(gateway, model, meter, desk.tools()).answer(messages)
    if not leases.draft(lease):
        raise AgentFailed("The agent stopped without saving a result.")
    if not desk.read_back:
        raise AgentFailed("The agent stopped without reading its result back.")
    with leases.finishing(lease):
        desk.lessons.apply()


def _system_prompt(persona: str, job: Job) -> str:
    parts = [persona, *((PROMPTS / f"{name}.md").read_text() for name in ("rules", job.kind))]
    return "\n\n".join(part.strip() for part in parts if part.strip())
