"""On each real host: a wrong load is judged so, and later requests carry the warning."""

import subprocess
from pathlib import Path

import pytest

from tests.support import host_stories, live
from tests.support.hosts import PACKAGES, is_offline, offline
from tests.support.project import Project
from tests.support.quiz import MODEL
from tests.support.skill_story import BODY, SHEET, WARNING, calibrator, episodes, skill_file

pytestmark = pytest.mark.e2e
FOLDERS = {"claude-code": ".claude/skills", "codex": ".agents/skills", "dsh": ".agents/skills"}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, model, project):
    for name, value in host_stories.variables(model).items():
        monkeypatch.setenv(name, value)
    if is_offline():  # dsh unpacks 81 MB into every new home.
        monkeypatch.setenv("PKG_NATIVE_CACHE_PATH", str(Path.home() / ".cache"))
    live.write_users_settings(live.fresh_home(tmp_path / "home", monkeypatch), model)
    yield
    live.leave(project)


def loader(name):
    def script(request):
        if reply := calibrator(request):
            return reply
        if request.tool_results or not request.tools:
            return "Done."
        return host_stories.load_skill(request, name)

    return script


@pytest.mark.parametrize("host", PACKAGES)
@offline
def test_a_wrong_load_is_predicted_judged_and_warned_of(project, model, host):
    skills = {"enabled": True, "model": MODEL, "predict": {"attach_deadline_ms": 10_000}}
    project.commit(
        {"probe.yaml": {"skills": skills}, f"{FOLDERS[host]}/pdf-forms/SKILL.md": skill_file()}
    )
    assert project.run("connect", host).code == 0

    model.script = loader("pdf-forms")
    told = []
    for _ in range(3):
        model.requests.clear()
        live.sessions(project, host, SHEET)
        told.append([request.text for request in model.requests if request.tools])

    (_, first), (before_second, second), (before_third, _) = told
    assert BODY in first and "It has no formulas" in first and WARNING not in first
    assert WARNING not in before_second and f"Not for: {WARNING}" in second
    assert f"2 misapplied (low confidence); not for: {WARNING}" in before_third
    found = [(e.judgement.verdict, e.task.user_goal, bool(e.call_id)) for e in episodes(project)]
    assert found == [("misapplied", SHEET, True)] * 3
    assert live.worker_log(project) == ""


@offline
def test_a_skill_of_a_claude_code_plugin_is_judged(project, model, tmp_path):
    plugins = [{"name": "office", "source": "./office"}]
    shop = Project(tmp_path / "shop").write(
        {
            ".claude-plugin/marketplace.json": {
                "name": "shop",
                "owner": {"name": "Me"},
                "plugins": plugins,
            },
            "office/.claude-plugin/plugin.json": {"name": "office", "version": "1.0.0"},
            "office/skills/pdf-forms/SKILL.md": skill_file(),
        }
    )
    for words in (["marketplace", "add", shop.root], ["install", "office@shop"]):
        subprocess.run(["claude", "plugin", *words], env=live.host_environment(), check=True)
    project.commit({"probe.yaml": {"skills": {"enabled": True, "model": MODEL}}})
    assert project.run("connect", "claude-code").code == 0
    model.script = loader("office:pdf-forms")

    live.sessions(project, "claude-code", SHEET)

    (episode,) = episodes(project)
    assert (episode.skill.source, episode.judgement.verdict) == ("plugin", "misapplied")
