"""The agent loop: call the model and run the tools that it asks for, until it answers."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from pydantic import BaseModel, ValidationError

from harness.models.gateway import Gateway
from harness.models.meter import Meter
from harness.transcripts.transcript import Step, Transcript


@dataclass(frozen=True)
class ToolResult:
    text: str
    failure: str | None = None
    skill: str | None = None


@dataclass(frozen=True)
class Tool:
    name: str
    arguments: type[BaseModel]
    """Its docstring and its fields describe the tool to the model."""
    call: Callable[[Any], Awaitable[ToolResult]]

    @property
    def schema(self) -> dict[str, Any]:
        return _schema(self.name, self.arguments)


@cache
def _schema(name: str, arguments: type[BaseModel]) -> dict[str, Any]:
    """Every trial has tools of its own, and these are the same for all."""
    parameters = arguments.model_json_schema()
    description = parameters.pop("description", "")
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


@dataclass(frozen=True)
class AgentLoop:
    """It ends at the meter's `max_calls` at the latest, with AgentFailed."""

    gateway: Gateway
    model: str
    meter: Meter
    tools: Sequence[Tool]
    transcript: Transcript = field(default_factory=Transcript)
    params: Mapping[str, Any] = field(default_factory=dict)

    async def answer(self, messages: list[dict[str, Any]]) -> str:
        schemas = [tool.schema for tool in self.tools]
        while True:
            reply = await self.gateway.chat(
                self.model, messages, self.meter, params=self.params, tools=schemas
            )
            messages.append(reply.message)
            if reply.text or not reply.tool_calls:
                self.transcript.steps.append(Step(kind="assistant", text=reply.text))
            if not reply.tool_calls:
                return reply.text
            for call in reply.tool_calls:
                step = await self._use(call.name, call.arguments)
                self.transcript.steps.append(step)
                messages.append({"role": "tool", "tool_call_id": call.id, "content": step.text})

    async def _use(self, name: str, written: str) -> Step:
        tool = next((tool for tool in self.tools if tool.name == name), None)
        if tool is None:
            offered = ", ".join(tool.name for tool in self.tools) or "none"
            text = f"There is no tool `{name}`. The tools are: {offered}."
            return Step(kind="tool", tool=name, text=text, failure="UNKNOWN_TOOL", denied=True)
        try:
            arguments = tool.arguments.model_validate_json(written or "{}")
        except ValidationError as error:
            causes = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            text = f"Invalid arguments. {'; '.join(causes)}"
            return Step(kind="tool", tool=name, text=text, failure="INVALID_ARGUMENTS")
        result = await tool.call(arguments)
        return Step(kind="tool", tool=name, arguments=json.loads(written or "{}"), **vars(result))
