"""A newcomer's path: install outside the checkout, then `init` and `probe` in a new repository."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.docs import ROOT, follow

pytestmark = pytest.mark.e2e

NOBODY = 65534
STORY = """
set -e
git init -q . && echo 'Be kind.' > AGENTS.md
harness init --agent tools >&2
git add -A && git commit -qm 'Set up harness'
harness probe --json
"""


@pytest.fixture(scope="module")
def public():
    """A folder that every user can read, as pytest's own are private."""
    with tempfile.TemporaryDirectory(prefix="harness-install-") as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


def uv(*args):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *args], check=True)


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, public):
    source = f"git+{ROOT.as_uri()}"
    if request.param == "wheel":
        uv("build", "--wheel", "--out-dir", public, ROOT)
        (source,) = public.glob("*.whl")
    # The interpreter itself, since the way to it may lead through a private home.
    python = Path(sys.executable).resolve()
    folder = public / request.param
    uv("venv", "--python", python, folder)
    uv("pip", "install", "--python", folder / "bin/python", source)
    return folder / "bin"


@pytest.mark.parametrize("user", ["this user", "an ordinary user"])
def test_init_and_probe(installed, public, model, needs_sandbox, user):
    model.script = lambda request: "144" if "nothing else" in request.system else "It is 144."
    home = Path(tempfile.mkdtemp(dir=public))
    (project := home / "project").mkdir()
    identity = {}
    if user == "an ordinary user":
        if os.getuid():
            pytest.skip("this user is an ordinary one already")
        identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        for folder in (home, project):
            os.chown(folder, NOBODY, NOBODY)
    passed_on = {k: v for k, v in os.environ.items() if k.startswith(("GIT_", "OPENAI_"))}
    env = passed_on | {"HOME": str(home), "PATH": f"{installed}:/usr/bin:/bin"}
    done = subprocess.run(
        ["sh", "-c", STORY], cwd=project, env=env, capture_output=True, text=True, **identity
    )
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["candidates"][0]["verdict"] == "improved"
    assert list((project / result["report"]).parent.glob("*.svg"))


def test_the_nox_session_in_the_docs(quiz):
    follow("docs/ci.md", quiz.branch("better", {"prompt.md": "Skill 100."}))
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    command = ["nox", "-s", "probe", "--", "better"]
    done = subprocess.run(command, cwd=quiz.root, env=env, capture_output=True, text=True)
    assert (done.returncode, "Keep: better" in done.stdout) == (0, True), done.stderr


@pytest.mark.parametrize("agent", ["chat", "claude-code"])
def test_the_github_workflow_passes_actionlint(project, agent):
    if not (actionlint := shutil.which("actionlint")):
        pytest.skip("actionlint is not installed")
    project.run("init", "--ci", "github", "--agent", agent)
    done = subprocess.run([actionlint], cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
