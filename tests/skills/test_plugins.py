"""The skills of plugins, and those that come with a host, are judged and never edited."""

import os

import pytest

from harness.store import mailbox
from tests.support.dream_story import dream, dreaming, misuse
from tests.support.project import Project
from tests.support.skill_story import SHEET, WARNING, loading, skill_file, write_log

CACHE = "plugins/cache/shop/office"


@pytest.fixture
def installed(calibrated, model, home):
    model.script = dreaming()
    files = {
        f"{host}/{CACHE}/{version}/skills/fill/SKILL.md": skill_file("forms", body=host + version)
        for host in (".claude", ".codex")
        for version in ("1", "2")
    }
    mine, others = ({"installPath": str(home / ".claude" / CACHE / each)} for each in "21")
    listed = {"office@shop": [mine, others | {"projectPath": "/another/project"}]}
    files[".claude/plugins/installed_plugins.json"] = {"version": 2, "plugins": listed}
    Project(home).write(files | {".codex/skills/.system/draw/SKILL.md": skill_file("draw")})
    os.utime(home / ".codex" / CACHE / "1", (0, 0))
    return calibrated


@pytest.mark.parametrize(
    ("host", "called", "shown"),
    [
        ("claude-code", "office:fill", ".claude2"),
        ("codex", "fill", ".codex2"),
        ("codex", "draw", "pdftk"),
    ],
)
def test_a_load_is_judged_by_the_installed_text(installed, model, host, called, shown):
    log = write_log(installed, [loading(SHEET, skill=called, host=host)], host)
    assert installed.run("skills", "observe", log, "--json").json["judged"] == 1
    assert shown in model.requests[-1].user
    assert WARNING in mailbox.skill_note(installed.root, called)

    dreamt = dream(installed)

    assert (dreamt["skills"][0]["reasons"][0][:13], dreamt["edits"]) == ("guidance-only", [])
    assert "fillable" in mailbox.skill_note(installed.root, called)


def test_they_stay_with_their_host_and_out_of_probes(installed, home):
    misuse(installed, skill="draw")
    found = installed.run("skills", "status", "--json").json
    assert [each["name"] for each in found["elsewhere"]] == ["draw"]
    assert not any(each["editable"] for each in found["skills"])
    assert installed.run("skills", "triggers", "--generate", "--json").json["catalogue"] == 1
    assert "a plugin" in installed.run("skills", "triggers", "office:forms").stderr
    (home / ".claude/plugins/installed_plugins.json").write_text("[")
    assert installed.run("skills", "status").code == 0
