import asyncio
import os

import pytest

from harness.config.probe import ProbeSettings
from harness.errors import UserError
from harness.sandbox import root_secrets, view
from harness.sandbox.sandbox import Sandbox
from tests.sandbox.support import Sleepers, either_sandbox, eventually  # noqa: F401


def in_box(project, story, template=None, hidden=()):
    async def main():
        sandbox = Sandbox(ProbeSettings(), project.root, hidden)
        async with sandbox, sandbox.box(template) as box:
            await story(box)
        assert not box.folder.parent.exists()

    asyncio.run(main())


async def sh(box, script):
    done = await box.run(["sh", "-ec", script])
    assert done.code == 0, done.stderr
    return done.stdout


@pytest.mark.usefixtures("either_sandbox")
@pytest.mark.parametrize("files", [3, 50, 600])
def test_runs_reads_and_diffs_see_the_same_files(project, files):
    project.write({f"template/{n}": "old\n" for n in range(files)} | {"arm/0": "laid\n"})
    template = project.root / "template"

    async def story(box):
        box.lay(project.root / "arm/0", "0")
        await box.mark()
        await sh(box, "echo new >> 0; rm 1; echo new > 2; touch ~/kept")
        box.lay(project.root / "arm", "skills")
        assert await sh(box, "cat 0 skills/0; test ! -e 1; rm ~/kept") == "laid\nnew\nlaid\n"
        assert (box.read("1"), box.read("2")) == (None, b"new\n")
        lines = (await box.changed_files()).splitlines()
        assert [line for line in lines if line[0] != "@"] == [
            *("--- a/0", "+++ b/0", " laid", "+new"),
            *("--- a/1", "+++ /dev/null", "-old"),
            *("--- a/2", "+++ b/2", "-old", "+new"),
        ]

    in_box(project, story, template)
    assert {file.read_text() for file in template.iterdir()} == {"old\n"}
    assert len(list(template.iterdir())) == files


@pytest.mark.usefixtures("either_sandbox")
def test_links_and_pipes_that_an_agent_left_lead_nowhere(project):
    project.write({"outside/secret": "secret", "tests/secret": "hidden test"})
    outside = project.root / "outside"

    async def story(box):
        await box.mark()
        await sh(
            box,
            f"""ln -s {outside} folder; ln -s {outside}/secret file; ln -s ../home up
            echo in > ~/x; echo in > real; ln -s real near; ln -s "$PWD/real" far; ln -s loop loop
            mkfifo pipe; mkdir -p locked/in; chmod 0 locked/in; chmod 400 locked""",
        )
        for name in ("folder/secret", "file", "up/x", "../home/x", "loop", "pipe", "locked"):
            assert box.read(name) is None
        assert box.read("near") == box.read("far") == b"in\n"
        assert "+secret" not in await box.changed_files()
        for target in ("folder", "locked/in"):
            box.lay(project.root / "tests", target)
        box.lay(project.root / "tests/secret", "file")
        assert box.read("folder/secret") == box.read("file") == b"hidden test"

    in_box(project, story)
    assert (outside / "secret").read_text() == "secret"


def test_laid_files_stay_out_of_the_commit_and_the_status(project):
    project.write({"template/AGENTS.md": "fixture", "a/AGENTS.md": "a", "b/AGENTS.md": "b"})
    project.write("b/odd [name]*", "only in b")
    seen = set()
    for arm in "ab":

        async def story(box, arm=arm):
            box.lay(project.root / arm, ".")
            await box.ensure_git()
            box.lay(project.root / arm, "skills")
            seen.add(await sh(box, "git status --short; git log --format=%H; git ls-files"))

        in_box(project, story, project.root / "template")
    assert [text.split()[1:] for text in seen] == [["AGENTS.md"]]


@pytest.mark.usefixtures("either_sandbox")
def test_how_programs_end(project):
    sleepers = Sleepers()

    async def story(box):
        assert (await box.run(["sh", "-c", sleepers.script], stdin="unread" * 10**5)).code == 0
        eventually(lambda: not sleepers.alive())
        assert (await box.run(["sleep", "300"], timeout=0.1)).timed_out
        assert (await box.run(["no-such-program"])).code == 127
        assert (await box.run(["sh", "-c", "kill -9 $$"])).code == 137
        assert (await box.run(["printf", "\\377"])).stdout == "\ufffd"

    in_box(project, story)


def test_private_paths_within_the_system_are_covered(project, tmp_path, monkeypatch, needs_sandbox):
    project.commit({"suite": "answer", "../data.csv": "answer", "../tool": "tool"})
    project.git("worktree", "add", "-q", "../linked")
    project.root = tmp_path / "linked"
    project.write({".venv/pyvenv.cfg": "venv"})
    monkeypatch.setattr(view, "SYSTEM", (*view.SYSTEM, str(tmp_path)))

    async def story(box):
        done = await box.run(["sh", "-c", f"cd {tmp_path}; find . -type f -exec cat {{}} +"])
        assert done.stdout in ("toolvenv", "venvtool")

    in_box(project, story, hidden=[tmp_path / "data.csv"])


@pytest.mark.skipif(os.getuid() != 0, reason="file modes alone stop an ordinary user")
def test_roots_passwords_and_keys_are_covered(project, tmp_path, monkeypatch, needs_sandbox):
    passwords = {
        "shadow": "root:*:1:::\nme:$y$hash:1:::\n",
        "locked": "me:!$y$hash:1:::\n",
        "cut": "root:*:1:::\nme:oldhash",
        "none": "root:*:1:::\nme:!:1:::\n",
    }
    keys = {"ssh/keys/host": "key", "ssl/site": "key", "plain/config": "config\n"}
    etc = tmp_path / "etc"
    project.write({f"../etc/{name}": text for name, text in (passwords | keys).items()})
    for name, mode in {"ssh/keys/host": 0o600, "ssl": 0o710, "plain": 0o755}.items():
        (etc / name).chmod(mode)
    (etc / "plain/config").chmod(0o644)
    monkeypatch.setattr(view, "SYSTEM", (*view.SYSTEM, str(etc)))
    monkeypatch.setattr(root_secrets, "PASSWORD_FILES", [etc / name for name in passwords])
    monkeypatch.setattr(root_secrets, "KEY_FOLDERS", [etc / "ssh", etc / "ssl", etc / "plain"])

    async def story(box):
        done = await box.run(["sh", "-c", f"cd {etc}; cat * */* */*/*"])
        assert done.stdout == passwords["none"] + "config\n"

    in_box(project, story)


def test_a_virtual_environment_opens_nothing_but_its_code(project, tmp_path, needs_sandbox):
    project.write({".venv/pyvenv.cfg": "venv", ".venv/pip.conf": "password", "../ssh/id": "key"})
    (project.root / ".venv/lib").symlink_to(tmp_path / "ssh")

    async def story(box):
        done = await box.run(["sh", "-c", f"cd {project.root}/.venv; cat * lib/id {tmp_path}/*/id"])
        assert done.stdout == "venv"

    in_box(project, story)


def test_a_link_cannot_redirect_a_mount_point(project, tmp_path, needs_sandbox):
    project.write({"tests/a": "a", "outside/kept": ""})

    async def story(box):
        await sh(box, f"ln -s /oldroot{project.root}/outside tests")
        mounts = {f"{box.inside_workspace}/tests/hidden": project.root / "tests"}
        assert (await box.run(["cat", "tests/hidden/a"], mounts=mounts)).stdout == "a"

    in_box(project, story)
    assert [path.name for path in (project.root / "outside").iterdir()] == ["kept"]


def test_a_bubblewrap_that_may_not_run_is_no_sandbox(project, monkeypatch):
    project.write("../bin/bwrap", "#!/bin/sh\necho no permission >&2; exit 1")
    (project.root / "../bin/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(project.root / "../bin"), prepend=os.pathsep)
    with pytest.raises(UserError, match=r"would run unconfined.*`sandbox: none`"):
        Sandbox(ProbeSettings(), project.root, []).require_confinement("The `run` check")
    Sandbox(ProbeSettings(sandbox="none"), project.root, []).require_confinement("The `run` check")


def test_an_unknown_override_is_refused(project, monkeypatch):
    monkeypatch.setenv("HARNESS_SANDBOX", "off")
    with pytest.raises(UserError, match="`auto` or `none`"):
        Sandbox(ProbeSettings(), project.root, [])
