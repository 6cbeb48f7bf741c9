"""Codex, run as `codex exec`."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

from harness.agents.hosts.endpoint import Endpoint
from harness.agents.hosts.host import Host
from harness.agents.hosts.subscription import SignIn
from harness.errors import UserError
from harness.sandbox.box import Box
from harness.sandbox.process import Finished
from harness.transcripts.reader import as_object

TOKEN = "CODEX_ACCESS_TOKEN"
AUTH_FILE = "HARNESS_CODEX_AUTH"
KEY = "HARNESS_GATEWAY_KEY"
UNATTENDED = {
    "approval_policy": "never",
    "check_for_update_on_startup": False,
    "cli_auth_credentials_store": "file",
    "analytics.enabled": False,
    "feedback.enabled": False,
    "features.apps": False,
    "features.plugins": False,
    "features.daemon_auto_start": False,
    "features.daemon_updates": False,
    "features.unbounded_connection_retries": False,
    # Otherwise the model sees only the skills' names, and a changed description tests nothing.
    "features.omit_skill_descriptions": False,
}
# The JavaScript `exec` tool lists the tools that it can call in its description.
INNER_TOOL = re.compile(r"^### `(\w+)`", re.MULTILINE)
NOT_LOADED = re.compile(r"failed to (parse|load|read) (hooks|rules)[^\n]*", re.IGNORECASE)


class Codex(Host):
    title = "Codex"
    program = "codex"
    install = "npm install -g @openai/codex"
    own_provider = "openai"
    params: ClassVar[Mapping[str, str]] = {
        "reasoning_effort": "model_reasoning_effort",
        "verbosity": "model_verbosity",
    }
    home_variable = "CODEX_HOME"
    home_folder = ".codex"
    skills_folder = ".agents/skills"
    log_format = "codex"
    log_pattern = "sessions/*/rollout-*.jsonl"
    switches: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "exec_command": {"features.shell_tool": False},
        "spawn_agent": {"agents.enabled": False},
        "view_image": {"features.view_image": False},
        "web_search": {"web_search": "disabled"},
    }
    sign_in_hint = (
        f"With a subscription, export {AUTH_FILE}=~/.codex/auth.json, or a workspace's {TOKEN}."
    )

    def find_subscription(self) -> SignIn | None:
        if token := os.environ.get(TOKEN):
            return SignIn([token], {TOKEN: token})
        if not (path := os.environ.get(AUTH_FILE)):
            return None
        try:
            saved = json.loads(Path(path).expanduser().read_bytes())
            secrets = [saved["tokens"]["access_token"], saved["tokens"]["id_token"]]
        except OSError, ValueError, LookupError, TypeError:
            raise UserError(
                f"${AUTH_FILE}: {path} holds no ChatGPT sign-in. Make one with: "
                "codex -c cli_auth_credentials_store=file login"
            ) from None
        # A refresh token works once. A trial that used it would sign the user out.
        saved["tokens"]["refresh_token"] = ""
        return SignIn(secrets, file=json.dumps(saved))

    def configure(self, box: Box, endpoint: Endpoint | None) -> dict[str, str]:
        settings: dict[str, Any] = {
            **UNATTENDED,
            **self.own_params,
            "model": self.model,
            "developer_instructions": self.arm.system or None,
            "sandbox_mode": "workspace-write" if self.own_sandbox else "danger-full-access",
            # Without trust it ignores the project's config.toml and hooks.
            f"projects.{_toml(box.inside_workspace)}.trust_level": "trusted",
        }
        for tool in self.tools_off:
            settings |= self.switches.get(tool, {})
        if endpoint:
            settings |= _provider(base_url=endpoint.url, env_key=KEY)
            env = {KEY: endpoint.key}
        else:
            assert self.subscription
            if proxy := os.environ.get("OPENAI_BASE_URL"):
                settings |= _provider(base_url=proxy, requires_openai_auth=True)
            env = self.subscription.env
            if self.subscription.file:
                self.write(box, "auth.json", self.subscription.file)
        lines = [
            f"{key} = {_toml(value)}\n" for key, value in settings.items() if value is not None
        ]
        self.write(box, "config.toml", "".join(lines))
        return env

    def arguments(self, box: Box, session: str | None) -> list[str]:
        # The hooks are part of the harness under test. Unreviewed, they are skipped in silence.
        resume = ["resume", session] if session else []
        return ["exec", "--json", "--dangerously-bypass-hook-trust", *resume, "-"]

    def tools_offered(self, request: dict[str, Any], done: Finished) -> list[str]:
        return [name for holder in (request, *request["input"]) for name in _tools_in(holder)]

    def passed_over(self, done: Finished) -> str | None:
        items = (as_object(line).get("item", {}) for line in done.stdout.split("\n"))
        warnings = [item["message"] for item in items if item.get("type") == "error"]
        found = NOT_LOADED.search("\n".join(warnings))
        return found[0] if found else None


def _provider(**fields: object) -> dict[str, object]:
    table = {f"model_providers.harness.{key}": value for key, value in fields.items()}
    return {"model_provider": "harness", "model_providers.harness.name": "harness", **table}


def _tools_in(holder: dict[str, Any]) -> Iterator[str]:
    for tool in holder.get("tools") or ():
        if "tools" in tool:
            yield from _tools_in(tool)
        else:
            yield tool.get("name", tool["type"])
            yield from INNER_TOOL.findall(tool.get("description", ""))


def _toml(value: object) -> str:
    """JSON writes strings, numbers and booleans as TOML does, but for one control character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
