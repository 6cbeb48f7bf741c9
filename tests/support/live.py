"""Live sessions in a connected project: a real host's, or only the calls that one makes."""

import json
import os
import subprocess
import time
from pathlib import Path

from harness.agents.hosts.claude_code import QUIET
from harness.agents.hosts.dsh import UPLOADS
from harness.serve.sessions import turn_is_running
from harness.serve.spool import waiting_events
from tests.support.hosts import is_offline
from tests.support.model_server import ToolCall
from tests.support.project import HARNESS

HOMES = {"CLAUDE_CONFIG_DIR": ".claude", "CODEX_HOME": ".codex", "DSH_HOME": ".dsh"}
COMMANDS = {
    "dsh": ["dsh", "--profile", "headless", "-"],
    "claude-code": ["claude", "-p", "--allowedTools=Bash,Skill,mcp__harness"],
    "codex": ["codex", "exec", "--sandbox=workspace-write", "-"],
}
CODEX_SETTINGS = """\
# The user's own.
model_provider = "scripted"
approval_policy = "never"
check_for_update_on_startup = false
analytics = {{enabled = false}}
feedback = {{enabled = false}}

[features]
plugins = false
apps = false
daemon_auto_start = false
daemon_updates = false
omit_skill_descriptions = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
"""


def fresh_home(folder, monkeypatch):
    """No test touches the settings of whoever runs it."""
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.delenv("DSH_AGENTS_HOME", raising=False)
    for variable, name in HOMES.items():
        (folder / name).mkdir(parents=True)
        monkeypatch.setenv(variable, str(folder / name))
    return folder


def write_users_settings(home, model):
    """Each host as its user had it, pointed at the scripted model."""
    (home / ".codex/config.toml").write_text(CODEX_SETTINGS.format(url=model.url))
    rows = "".join(f"- {{id: {row}, disabled: true}}\n" for row in UPLOADS)
    (home / ".dsh/cordis.patch.yml").write_text(f"# The user's own.\n{rows}")


def host_environment():
    assert is_offline()
    dsh = {"DSH_TELEMETRY_DISABLED": "1", "DSH_PERMISSION_MODE": "danger-full-access"}
    return os.environ | QUIET | dsh


def start_session(folder, host):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(COMMANDS[host], cwd=folder, env=host_environment(), text=True, **pipes)


def sessions(project, host, *prompts, folder=None):
    """One session of the real host for each prompt, all at once. Gives their last words."""
    running = [start_session(folder or project.root, host) for _ in prompts]
    for process, prompt in zip(running, prompts, strict=True):
        process.stdin.write(prompt)
        process.stdin.close()
        process.stdin = None
    outputs = [process.communicate(timeout=300) for process in running]
    assert not any(process.returncode for process in running), outputs
    assert "did not activate" not in str(outputs), outputs
    wait_until_handled(project)
    return [stdout for stdout, _ in outputs]


def mcp_call(request, tool, **arguments):
    if "exec" in request.tools:
        script = f"text(await tools.mcp__harness__{tool}({json.dumps(arguments)}))"
        return ToolCall("exec", script, custom=True)
    return ToolCall(f"mcp__harness__{tool}", arguments)


def wait_until(is_so, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := is_so()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def wait_until_handled(project):
    wait_until(lambda: not (turn_is_running(project.root) or waiting_events(project.root)))


def worker_log(project):
    log = project.root / ".harness/worker.log"
    return log.read_text() if log.exists() else ""


def leave(project):
    """With no host connected, the worker ends as soon as it is idle."""
    for record in Path(project.root, ".harness/connections").glob("*.json"):
        record.unlink()


def call_hook(project, event, host="claude-code", session="one", **fields):
    """The hook as a host runs it. Gives the text that it adds, or None."""
    given = {"hook_event_name": event, "session_id": session, "cwd": str(project.root)} | fields
    done = subprocess.run(
        [*HARNESS, "hook", host, "--root", project.root],
        input=json.dumps(given, default=str),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    if done.stdout:
        return json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]
    return None
