"""DeepSeek Harness, run as `dsh --profile headless`."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from harness.agents.hosts.endpoint import Endpoint
from harness.agents.hosts.host import Host
from harness.errors import UserError
from harness.sandbox import folders
from harness.sandbox.box import Box
from harness.sandbox.process import Finished

PLUGIN = Path(__file__).with_name("dsh_plugin.mjs")
ARM_MOUNT, CACHE_MOUNT = "/trial/harness", "/trial/dsh-cache"
CACHE = ".cache"
MODULES, COMPILED = "pkg", "compiled"
# Even with telemetry off, these add the session log and the plugin list to every request, and
# ask the model for a title.
UPLOADS = ("session-log-deepseek", "plugin-package-inventory-deepseek", "session-title-llm")
INACTIVE = re.compile(r"\d+ entr(y|ies) did not activate.{0,1000}", re.DOTALL)
UNKNOWN_ROW = re.compile(r"patch: .*")


class Dsh(Host):
    title = "dsh"
    program = "dsh"
    install = "pip install --pre deepseek-harness-sdk"
    own_provider = "deepseek"
    params: ClassVar[Mapping[str, str]] = {
        "max_tokens": "maxTokens",
        "reasoning_effort": "reasoningEffort",
        "temperature": "temperature",
    }
    home_variable = "DSH_HOME"
    home_folder = ".dsh"
    skills_folder = ".agents/skills"
    log_format = "dsh"
    log_pattern = "sessions/*/session.*jsonl*"

    _cache: Path | None = None
    """What its rehearsal unpacked and compiled, which it would do again in every fresh home."""

    def mounts(self) -> dict[str, Path]:
        mounts = {ARM_MOUNT: self.arm.folder} if self.arm.settings.agent.patches else {}
        return mounts | ({CACHE_MOUNT: self._cache} if self._cache else {})

    def configure(self, box: Box, endpoint: Endpoint | None) -> dict[str, str]:
        assert endpoint
        cache = f"{box.inside_home}/{CACHE}"
        if self._cache:
            cache = box.path_of(self._cache, CACHE_MOUNT)
            for module in self._cache.glob(f"{MODULES}/*"):
                name = f"{MODULES}/{module.name}"
                folders.make_room(box.home, f"{CACHE}/{name}").symlink_to(f"{cache}/{name}")
        plugin = {
            "id": "harness-probe",
            "name": self.write(box, PLUGIN.name, PLUGIN.read_text("utf-8")),
            "config": {
                "prompt": self.arm.system,
                "toolsOff": self.tools_off,
                "params": self.own_params,
            },
        }
        rows = [{"id": row, "disabled": True} for row in UPLOADS]
        patch = [*rows, *self._model_rows(endpoint), {"insert": [plugin]}]
        self.write(box, "harness.patch.yml", json.dumps(patch))
        return {
            "DEEPSEEK_BASE_URL": endpoint.url,
            "DEEPSEEK_API_KEY": endpoint.key,
            "NODE_COMPILE_CACHE": f"{cache}/{COMPILED}",
            "DSH_TELEMETRY_DISABLED": "1",
            "DSH_PERMISSION_MODE": "workspace-write" if self.own_sandbox else "danger-full-access",
        }

    def _model_rows(self, endpoint: Endpoint) -> list[dict[str, Any]]:
        if not self.model:
            return []
        if self.provider == self.own_provider:
            return [_default_model("deepseek-official", self.model)]
        is_anthropic = self.provider == "anthropic"
        provider = {
            "api": "anthropic-messages" if is_anthropic else "openai-completions",
            "baseURL": endpoint.root if is_anthropic else endpoint.url,
            "apiKeyEnv": "DEEPSEEK_API_KEY",
            "models": [{"id": self.model}],
        }
        row = {"id": "llm-pi-ai", "config": {"providers": {"harness": provider}}}
        return [row, _default_model("harness", self.model)]

    def arguments(self, box: Box, session: str | None) -> list[str]:
        resume = ["--session-id", session] if session else []
        return [*self._profile(box), *resume, "-"]

    def _profile(self, box: Box) -> list[str]:
        folder = box.path_of(self.arm.folder, ARM_MOUNT)
        patches = [f"{folder}/{path}" for path in self.arm.settings.agent.patches]
        patches.append(f"{self.home_in(box)}/harness.patch.yml")
        return ["--profile", "headless", *(word for p in patches for word in ("--patch", p))]

    def tools_offered(self, request: dict[str, Any], done: Finished) -> list[str]:
        return [tool.get("function", tool)["name"] for tool in request.get("tools", ())]

    def passed_over(self, done: Finished) -> str | None:
        found = INACTIVE.search(done.stderr)
        return found[0].strip() if found else None

    async def inspect(self, box: Box, done: Finished) -> None:
        if self.arm.settings.agent.patches:
            # Only this command tells of a patch whose id matches no row.
            dump = await box.run(
                [self.executable, *self._profile(box), "--dump-config"],
                env={self.home_variable: self.home_in(box)},
                mounts=self.mounts(),
                network=False,
                timeout=60,
            )
            if ignored := UNKNOWN_ROW.search(dump.stderr):
                raise UserError(
                    f"dsh ignores part of the patches of `{self.arm.name}` ({ignored[0]}). "
                    "`dsh --profile headless --dump-default-config` lists the ids."
                )
        cache = box.home / CACHE
        if not self._cache and all(map(folders.is_real_folder, (cache, cache / MODULES))):
            self._cache = cache.rename(self.sandbox.new_folder() / "cache")


def _default_model(provider: str, model: str) -> dict[str, Any]:
    return {"id": "agent-default-model", "config": {"provider": provider, "model": model}}
