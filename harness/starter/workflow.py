"""The CI workflow that gates a pull request, for GitHub or GitLab."""

import json
from dataclasses import dataclass
from importlib import metadata
from urllib.parse import urlsplit

from harness.agents.registry import agent_class
from harness.changes.repository import Repository
from harness.config.harness import HOSTS, PROGRAMS, HarnessSettings
from harness.config.probe import PROBE_FILE, Endpoint, ProbeSettings
from harness.errors import UserError
from harness.models.routes import Routes, variable_prefix
from harness.reports.comment import MARKER

HOST_PROVIDERS = {"claude-code": "anthropic", "codex": "openai", "dsh": "deepseek"}
GITLAB_INCLUDE = ".gitlab/harness.yml"


@dataclass(frozen=True)
class Workflow:
    path: str
    """From the top of the repository."""
    template: str

    def values(
        self, repo: Repository, harness: HarnessSettings, probe: ProbeSettings
    ) -> dict[str, object]:
        kinds = (harness.agent.kind, probe.judge and probe.judge.agent)
        hosts = [agent_class(host) for host in HOSTS if host in kinds]
        return {
            "folder": repo.prefix.rstrip("/") or ".",
            "source": _source(),
            "extras": "[local]" if "local" in _providers(harness, probe) else "",
            "install_hosts": " && ".join(getattr(host, "install", "") for host in hosts),
            "keys": _keys(harness, probe),
            "marker": MARKER,
        }

    def notes(self, harness: HarnessSettings, probe: ProbeSettings) -> list[str]:
        notes = [f"Give CI the secret {key}." for key in _keys(harness, probe)]
        if harness.agent.kind in PROGRAMS:
            notes.append("Add to the workflow what your program needs: its packages, other keys.")
        if probe.gate.require == "improvement":
            notes.append(
                f"{PROBE_FILE} requires an improvement, so a harmless edit to the harness will "
                "fail the gate. To let one merge, set `gate.require` to `no-harm`."
            )
        if not _source():
            notes.append("Set the CI variable HARNESS_SOURCE to git+<the URL of harness>@<commit>.")
        if self.path == GITLAB_INCLUDE:
            notes.append(f"Add `include: {GITLAB_INCLUDE}` to .gitlab-ci.yml.")
        return notes


def workflow_for(repo: Repository, service: str) -> Workflow:
    """`auto` goes by the repository's CI file, or else by its remote."""
    own = repo.top / ".gitlab-ci.yml"
    if service == "auto":
        service = "gitlab" if own.exists() or "gitlab" in repo.line("remote", "-v") else "github"
    if service == "github":
        return Workflow(".github/workflows/harness.yml", "github.yml")
    if service == "gitlab":
        foreign = own.exists() and "harness gate" not in own.read_text(errors="replace")
        return Workflow(GITLAB_INCLUDE if foreign else own.name, "gitlab.yml")
    raise UserError(f"--ci is github or gitlab, not `{service}`.")


def _providers(harness: HarnessSettings, probe: ProbeSettings) -> list[str]:
    """The agent's and the judge's. A program that names no model is taken to use OpenAI's."""
    users: list[tuple[str | None, str | None]] = [(harness.agent.kind, harness.agent.model)]
    if judge := probe.judge:
        users += [(judge.agent, model) for model in judge.panel] or [(judge.agent, judge.model)]
    split = Routes(probe.endpoints).split
    return [
        HOST_PROVIDERS.get(kind or "") or (split(model)[0] if model else "openai")
        for kind, model in users
    ]


def _keys(harness: HarnessSettings, probe: ProbeSettings) -> list[str]:
    keys = (
        probe.endpoints.get(provider, Endpoint()).key_env or f"{variable_prefix(provider)}_API_KEY"
        for provider in _providers(harness, probe)
        if provider != "local"
    )
    return list(dict.fromkeys(keys))


def _source() -> str:
    """Where this copy came from, if CI can fetch it there too. Never with a password."""
    origin = json.loads(metadata.distribution("harness-probe").read_text("direct_url.json") or "{}")
    url = urlsplit(origin.get("url", ""))
    if url.scheme != "https" or "vcs_info" not in origin:
        return ""
    host = url.netloc.rpartition("@")[2]
    return f"git+https://{host}{url.path}@{origin['vcs_info']['commit_id']}"
