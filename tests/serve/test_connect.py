"""`connect` and `disconnect`, on settings files like those that users have."""

import json
import shutil
import tomllib

import pytest
import yaml

from harness.probing.project import Project as Opened
from harness.serve.connect.links import link_skills
from tests.support.project import Project

FILES = {"harness.yaml": {"agent": {"kind": "codex"}}, "probe.yaml": {}}
SECRET = "sk-the-users-own-secret"
THEIR_HOOKS = '{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"say dône"}]}]},\r\n"x":1}'
THEIRS = {
    "claude-code": {
        "project/.claude/settings.local.json": THEIR_HOOKS,
        "home/.claude/.claude.json": f'{{\n  "primaryApiKey": "{SECRET}",\n  "a": "\\ud83d"\n}}',
    },
    "codex": {
        "home/.codex/hooks.json": THEIR_HOOKS,
        "home/.codex/config.toml": "# Mine\r\nmodel = 'x'  # as it is\r\n[mcp_servers.harness]\r\n"
        f"command = 'other'\r\nenv = {{KEY = '{SECRET}'}}",
    },
    "dsh": {
        "home/.dsh/cordis.patch.yml": "# Mine\n- id: a\n  disabled: !!js >-\n    ctx.get('x')\n"
        f"    && 1\n  config: {{key: {SECRET}, on: 007}}\n",
    },
}
SKILL = "---\nname: auto-release\ndescription: How a release goes\n---\nTag it first\n"
every_host = pytest.mark.parametrize("host", THEIRS)


@pytest.fixture(autouse=True)
def committed(project):
    project.commit(FILES)


def everything(folder):
    kept = (path for path in folder.rglob("*") if not {".harness", "objects"} & set(path.parts))
    return {path: path.is_file() and path.read_bytes() for path in kept if path.name != "index"}


def lay(folder, files):
    Project(folder).write({name: text.encode() for name, text in files.items()})


def parsed(path):
    if path.suffix == ".yml":
        return yaml.load(path.read_text(), yaml.BaseLoader)
    return (tomllib if path.suffix == ".toml" else json).loads(path.read_text())


@every_host
@pytest.mark.parametrize("has_settings", [False, True])
def test_connecting_twice_is_once_and_disconnecting_restores_the_bytes(
    project, tmp_path, host, has_settings
):
    lay(tmp_path, THEIRS[host] if has_settings else {})
    project.write(".harness/skills/auto-release/SKILL.md", SKILL)
    before = everything(tmp_path)
    planned = project.run("connect", host, "--dry-run")
    assert everything(tmp_path) == before

    ran = project.run("connect", host)
    assert ran.code == 0, ran.stderr
    assert all(str(tmp_path / name) in ran.stdout for name in THEIRS[host])
    assert "--root" in planned.stdout
    assert SECRET not in ran.stdout + project.read(f".harness/connections/{host}.json")
    assert project.git("status", "--porcelain") == ""
    (link,) = project.root.glob(".[ca]*/skills/auto-release/SKILL.md")
    assert link.read_text() == SKILL
    connected = everything(tmp_path)
    again = project.run("connect", host, "--json").json["files"]
    assert {file["action"] for file in again} == {"unchanged"}
    assert everything(tmp_path) == connected

    assert project.run("disconnect", host).code == project.run("disconnect", host).code == 0
    assert everything(tmp_path) == before


@every_host
@pytest.mark.parametrize("keeps_record", [True, False])
def test_what_the_user_edited_since_is_kept(project, tmp_path, host, keeps_record):
    lay(tmp_path, THEIRS[host])
    paths = [tmp_path / name for name in THEIRS[host]]

    def edit():
        for path in paths:
            text = path.read_text()
            edited = {
                ".json": text.replace("{", '{"later": true,', 1),
                ".toml": f"later = true\n{text}",
                ".yml": f"{text}- id: later  # Mine too\n",
            }
            path.write_text(edited[path.suffix])

    edit()
    expected = [parsed(path) for path in paths]
    lay(tmp_path, THEIRS[host])
    project.run("connect", host)
    edit()
    if not keeps_record:
        shutil.rmtree(project.root / ".harness")

    assert project.run("disconnect", host).code == 0
    assert [parsed(path) for path in paths] == expected
    assert all("# Mine" in path.read_text() for path in paths if path.suffix != ".json")


@pytest.mark.parametrize("host", ["codex", "dsh"])
def test_two_projects_share_a_hosts_home(project, tmp_path, home, host):
    other = Project.create(tmp_path / "it's $other").commit(FILES)
    project.run("connect", host)
    other.run("connect", host)
    project.run("disconnect", host)

    texts = "".join(path.read_text() for path in home.glob(".*/*"))
    assert str(project.root) not in texts
    # On Codex this also says that the other project's hooks are still trusted where they stand.
    assert {file["action"] for file in other.run("connect", host, "--json").json["files"]} == {
        "unchanged"
    }
    other.run("disconnect", host)
    assert "harness" not in "".join(path.read_text() for path in home.glob(".*/*"))


def test_a_local_file_that_the_team_commits_is_left_alone(project, home):
    project.commit({".claude/settings.local.json": "{}"})
    project.run("connect", "claude-code")
    assert project.git("status", "--porcelain") == ""
    assert "Stop" in parsed(home / ".claude/settings.json")["hooks"]


def test_a_linked_settings_file_stays_a_link_and_keeps_its_mode(project, home):
    lay(home, {"dotfiles/codex.toml": "model = 'x'\n"})
    (home / "dotfiles/codex.toml").chmod(0o640)
    (link := home / ".codex/config.toml").symlink_to(home / "dotfiles/codex.toml")
    project.run("connect", "codex")
    assert link.is_symlink()
    assert (link.stat().st_mode & 0o777, list(parsed(link)["mcp_servers"])) == (0o640, ["harness"])


@pytest.mark.parametrize(
    ("host", "name", "text", "cause"),
    [
        ("claude-code", ".claude/.claude.json", '{\n"a": }', "line 2"),
        ("claude-code", ".claude/.claude.json", "[]", "shape"),
        ("codex", ".codex/config.toml", "a = 1\nb =", "line 2"),
        ("codex", ".codex/config.toml", "[a]\nb = 1\nb = 2", "already exists"),
        ("codex", ".codex/hooks.json", '{"hooks": {"Stop": 3}}', "shape"),
        ("dsh", ".dsh/cordis.patch.yml", "- a\n b: [", "line 2"),
        ("dsh", ".dsh/cordis.patch.yml", "a: b", "shape"),
    ],
)
def test_a_file_that_cannot_be_read_changes_nothing(
    project, tmp_path, home, host, name, text, cause
):
    lay(home, {name: text})
    before = everything(tmp_path)
    ran = project.run("connect", host)
    assert (ran.code, name in ran.stderr, cause in ran.stderr) == (2, True, True), ran.stderr
    assert everything(tmp_path) == before


def test_an_unknown_host_is_refused_with_the_nearest(project):
    ran = project.run("connect", "claude")
    assert (ran.code, "Did you mean `claude-code`?" in ran.stderr) == (2, True)


def test_links_follow_the_distilled_skills_and_stay_out_of_arms(project):
    own = ".agents/skills/auto-own/SKILL.md"
    settings = {"agent": {"kind": "codex"}, "skills": [".agents/skills"]}
    project.commit({"harness.yaml": settings, own: SKILL.replace("release", "own")})
    project.run("connect", "codex")
    project.run("connect", "dsh")
    for name in ("auto-own", "auto-release"):
        project.write(f".harness/skills/{name}/SKILL.md", SKILL)
    link_skills(Opened.find(project.root))
    project.run("disconnect", "dsh")

    assert project.read(".agents/skills/auto-release/SKILL.md") == SKILL
    assert "auto-own" in project.read(own)
    assert project.git("status", "--porcelain") == ""
    project.write(".harness/skills/auto-release/SKILL.md", None)
    link_skills(Opened.find(project.root))
    assert [path.name for path in project.root.glob(".agents/skills/*")] == ["auto-own"]
