"""Copies that serve again: of arms' files, and of large workspaces where there is no overlay."""

import asyncio
import os
import shutil

import pytest

from harness.config.probe import ProbeSettings
from harness.sandbox.sandbox import Sandbox
from tests.sandbox.support import Sleepers, eventually, outputs, shell_project

FILES = {f"lib/{n // 20}/{n}": f"{n % 10}\n" for n in range(60)}
# Each line is a change that a look at sizes and modification times alone could miss.
DAMAGE = """
    chmod -R u+w lib; touch -r lib/0/1 ~/time; echo x > lib/0/1; touch -r ~/time lib/0/1
    chmod +x lib/0/2; rm lib/0/3; mkdir lib/0/3; rm lib/0/4; ln -s 5 lib/0/4; touch lib/0/new
    mv lib/1 lib/was; mv lib/2 lib/1; ln -s was lib/2; chmod 500 lib/0
"""
LISTING = "find lib -type f -exec cksum {} + | sort; ls -lR lib | cut -c 1-10"


def spares(project):
    return sorted(project.root.glob(".harness/workspaces/arms/*-*"))


def test_an_arm_is_exact_whatever_its_folder_held_before(project, monkeypatch):
    monkeypatch.setenv("HARNESS_SANDBOX", "none")
    show = f'cd "$HARNESS_DIR"; ({LISTING}) | cksum; cat prompt.md'
    script = f'if [ -e "$HARNESS_DIR/damage" ]; then cd "$HARNESS_DIR"; {DAMAGE}\nelse {show}; fi'
    shell_project(project, script, FILES, probe={"reuse_hours": 0})
    fresh = outputs(project)
    untouched = {(spare / "files/agent.sh").stat().st_ctime_ns for spare in spares(project)}
    project.write("damage", "").probe(".")
    assert outputs(project.write("damage", None)) == fresh
    now = {(spare / "files/agent.sh").stat().st_ctime_ns for spare in spares(project)}
    assert (now, len(spares(project))) == (untouched, 2)

    project.commit({".gitattributes": "lib/** text eol=crlf\n"}).write("prompt.md", "Third")
    sums = {output.split("\n")[0] for output in outputs(project)}
    assert len(sums) == 1
    assert sums.isdisjoint(output.split("\n")[0] for output in fresh)
    assert project.run("prune", "--days", 0, "--json").json["workspaces"] == 1
    assert spares(project) == []


@pytest.mark.parametrize(
    "damage", [DAMAGE, "cd ..; mv workspace home/; ln -s home/workspace .", "rm pipe"]
)
def test_a_used_workspace_is_put_right(project, monkeypatch, damage):
    monkeypatch.setattr("harness.sandbox.clones.SOME_FILES", 50)
    template = project.write({f"template/{name}": text for name, text in FILES.items()}).root
    template /= "template"
    os.mkfifo(template / "pipe")

    async def probe():
        seen = []
        async with Sandbox(ProbeSettings(sandbox="none"), project.root, []) as sandbox:
            for _ in range(2):
                async with sandbox.box(template) as box:
                    status = (box.workspace / "lib/0/0").stat()
                    done = await box.run(["sh", "-ec", f"{LISTING}; ls; {damage}"])
                    assert done.code == 0, done.stderr
                    seen.append((done.stdout, status.st_mtime_ns))
        return seen

    assert len({*asyncio.run(probe()), *asyncio.run(probe())}) == 1


def test_a_workspace_is_copied_once_and_never_lent_twice_at_a_time(project, monkeypatch):
    monkeypatch.setattr("harness.sandbox.clones.SOME_FILES", 50)
    template = project.write({f"template/{name}": text for name, text in FILES.items()}).root
    template /= "template"

    async def probe():
        sandbox = Sandbox(ProbeSettings(sandbox="none"), project.root, [])
        async with sandbox, sandbox.box(template) as one, sandbox.box(template) as other:
            found = [(box.workspace / "lib/0/0").stat() for box in (one, other)]
            return {(status.st_ino, status.st_ctime_ns) for status in found}

    first = asyncio.run(probe())
    assert (asyncio.run(probe()), len(first)) == (first, 2)
    shutil.rmtree(template)
    project.write({f"template/{name}": "rebuilt" for name in FILES})
    assert asyncio.run(probe()).isdisjoint(first)


def test_a_kept_workspace_holds_nothing_that_a_trial_wrote(project, monkeypatch):
    monkeypatch.setattr("harness.sandbox.clones.SOME_FILES", 50)
    project.write({f"suites/fixtures/repo/{name}": text for name, text in FILES.items()})
    script = 'echo "$DEPLOY_TOKEN" | tee .env >> lib/0/1; chmod 500 lib/0'
    settings = {"sandbox": "none", "env": ["DEPLOY_TOKEN"]}
    shell_project(project, script, probe=settings, task={"workspace": "fixtures/repo"})
    outputs(project, DEPLOY_TOKEN="made-up-token")
    kept = list(project.root.glob(".harness/workspaces/trials/*/files/**/*"))
    assert len(kept) > 50
    assert not any(b"made-up-token" in path.read_bytes() for path in kept if path.is_file())
    assert all(path.stat().st_mode & 0o200 for path in kept)


def test_the_copies_that_are_kept_are_few(project, monkeypatch):
    monkeypatch.setattr("harness.sandbox.clones.SOME_BYTES", 0)
    monkeypatch.setattr("harness.sandbox.clones.FEW_BYTES", 0)
    monkeypatch.setattr("harness.sandbox.spares.MOST_SHELVED", 2)

    async def probe(names):
        async with Sandbox(ProbeSettings(sandbox="none"), project.root, []) as sandbox:
            for name in names:
                project.write(f"{name}/template/file", name)
                async with sandbox.box(project.root / name / "template") as box:
                    assert box.read("file") == name.encode()

    for names in ("a", "b", "cde"):
        asyncio.run(probe(names))
    assert {file.read_text() for file in project.root.glob("trials/*/files/file")} == {"b", "e"}


@pytest.mark.e2e
def test_a_running_probe_shares_no_folder_and_a_killed_one_leaves_none(project, tmp_path):
    sleepers = Sleepers()
    shell_project(project, 'cat "$HARNESS_DIR/prompt.md"', FILES, probe={"reuse_hours": 0})
    expected = outputs(project)
    project.git("restore", ".")
    project.branch("slow", {"agent.sh": f"sleep {sleepers.seconds}"})
    (temp := tmp_path / "temp").mkdir()
    with project.start("probe", "slow", env={"TMPDIR": str(temp)}) as probe:
        eventually(sleepers.alive)
        assert spares(project) == []
        assert outputs(project.write("prompt.md", "New prompt")) == expected
        probe.kill()
    eventually(lambda: not list(temp.glob("harness-*")))
    assert (outputs(project), len(spares(project))) == (expected, 2)
