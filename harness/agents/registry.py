"""Which class serves each `agent.kind`. A class is imported only when it is used."""

import pkgutil

from harness.agents.agent import Agent
from harness.config.files import suggest
from harness.errors import UserError

BUILT_IN = {
    "chat": "harness.agents.chat:ChatAgent",
    "tools": "harness.agents.tools:ToolsAgent",
    "command": "harness.agents.command:CommandAgent",
    "python": "harness.agents.python:PythonAgent",
    "dsh": "harness.agents.hosts.dsh:Dsh",
    "claude-code": "harness.agents.hosts.claude_code:ClaudeCode",
    "codex": "harness.agents.hosts.codex:Codex",
}
ENTRY_POINTS = "harness.agents"


def agent_class(kind: str) -> type[Agent]:
    """A candidate picks the kind, so it is a registered name and never a path to import."""
    known = BUILT_IN if kind in BUILT_IN else _plugins() | BUILT_IN
    if kind not in known:
        raise UserError(f"harness.yaml: `{kind}` is no kind of agent. {suggest(kind, known)}")
    found: type[Agent] = pkgutil.resolve_name(known[kind])
    return found


def _plugins() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {entry.name: entry.value for entry in entry_points(group=ENTRY_POINTS)}
