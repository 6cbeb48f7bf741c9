"""Asking the model about an episode. A failure is recorded, never raised."""

import time
from collections.abc import Awaitable, Callable

from pydantic import BaseModel

from harness.errors import Outage, Stop, UserError
from harness.masking import LogMasker
from harness.models.ask import Unreadable
from harness.models.gateway import Gateway
from harness.models.meter import Meter
from harness.probing.project import Project
from harness.skills.episode import ModelCall
from harness.skills.text import line


async def consult[T: BaseModel](
    project: Project, gateway: Gateway, question: Callable[[str, Meter], Awaitable[T]]
) -> tuple[T | None, ModelCall]:
    """`question` is given the model's name and a meter. After an outage it is put once more."""
    call, meter, began = ModelCall(status="ok"), Meter(), time.monotonic()
    masker, reply = LogMasker(gateway.secrets), None
    try:
        call.model = project.model_for("skills")
        await gateway.prepare(call.model)
        try:
            said = await question(call.model, meter)
        except Outage:
            said = await question(call.model, meter)
        reply = masker.model(said)
    except (Unreadable, Outage, Stop, UserError) as error:
        call.status = "invalid" if isinstance(error, Unreadable) else "error"
        call.error = line(masker.text(str(error)), 300)
    if meter.tokens:
        call.tokens_in, call.tokens_out = meter.tokens.input, meter.tokens.output
    call.usd, call.latency_ms = meter.cost, round(1000 * (time.monotonic() - began))
    return reply, call
