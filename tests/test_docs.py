"""The examples in the docs work, and their links lead somewhere."""

import re
import shlex
import subprocess
import sys
from contextlib import chdir

import pytest
import typer
import yaml

from harness.cli.app import app
from harness.config.checks import parse_check
from harness.config.files import parse_settings
from harness.config.harness import HarnessSettings
from harness.config.probe import ProbeSettings
from harness.config.suite import SuiteSettings
from tests.support.docs import ROOT, blocks, follow

PAGES = ["README.md", *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/**/*.md"))]
# A fragment is completed with what its kind of file requires.
FILES = {
    HarnessSettings: {"agent": {"model": "openai/model"}},
    ProbeSettings: {},
    SuiteSettings: {"tasks": "tasks.csv"},
}


def code(page, number=0):
    return [block.text for block in blocks(page) if block.language == "python"][number]


@pytest.fixture
def started(project, model):
    """A new repository after `harness init`, whose example candidate helps."""
    model.script = lambda request: "144" if "nothing else" in request.system else "It is 144."
    project.write("prompts/system.md", "Be kind.").run("init")
    return project.commit()


def test_getting_started(started):
    started.git("rm", "-rq", "harness.yaml", "probe.yaml", "suites", "candidates")
    printed = follow("docs/getting-started.md", started.commit())
    assert "Keep: example" in printed[3]
    assert printed[-1].startswith("Reverted")
    assert started.read("prompts/system.md") == "Be kind."


def test_the_python_calls(started, capsys):
    with chdir(started.root):
        exec(code("docs/commands.md"), {})
    with chdir(ROOT):
        exec(code("docs/reports.md"), {})
    exec(code("docs/statistics.md"), {})
    printed = capsys.readouterr().out
    assert printed.startswith("improved reports/")
    assert "allow-null" in printed
    assert printed.splitlines()[-1].startswith("improved")


def test_the_pytest_example(started):
    follow("docs/ci.md", started)
    command = [sys.executable, "-m", "pytest", "-q", "test_agent.py"]
    assert b"1 passed" in subprocess.run(command, cwd=started.root, capture_output=True).stdout


def test_the_plugins(quiz, model, monkeypatch):
    follow("docs/extending.md", quiz)
    entry = "[harness.agents]\nsecond-thoughts = my_agents:SecondThoughts\n"
    quiz.write({"mine-1.dist-info/entry_points.txt": entry, "mine-1.dist-info/METADATA": "Name: m"})
    monkeypatch.syspath_prepend(quiz.root)
    model.script = lambda request: "word " * (3 if "Check that" in request.user else 99)
    quiz.commit({"probe.yaml": {"suites": ["suites/brief.yaml"]}})
    quiz.write("harness.yaml", quiz.read("harness.yaml").replace("chat", "second-thoughts"))
    result = quiz.probe(".", "--full").candidate
    assert (result["baseline_mean"], result["candidate_mean"]) == (0, 1)


def test_the_python_check(project, needs_sandbox):
    follow("docs/checks.md", project)
    task = {"input": "Greet.", "limit": 1, "reference": "Hello there"}
    project.write("suites/a.yaml", {"tasks": [task], "checks": [{"python": "checks:is_short"}]})
    assert "2 words" in project.run("suite", "check").stdout


def command_lines(page):
    """Each `harness` command, and whether it is whole. One in a sentence may be only its start."""
    for block in blocks(page):
        for line in re.findall(r"^(?:\$ )?harness (.*)", block.text.replace("\\\n", ""), re.M):
            yield line, block.language in ("sh", "console")
    for line in re.findall(r"`harness\s(?!COMMAND)([^`]+)`", (ROOT / page).read_text()):
        yield line, False


def test_every_command_line_parses():
    top = typer.main.get_command(app)
    lines = [(page, *line) for page in PAGES for line in command_lines(page)]
    assert len(lines) > 50
    for page, line, is_whole in lines:
        command, words = top, shlex.split(line, comments=True)
        while words and hasattr(command, "commands") and not words[0].startswith("-"):
            assert words[0] in command.commands, (page, line)
            command = command.commands[words.pop(0)]
        known = {name for each in command.params for name in each.opts + each.secondary_opts}
        written = {word.strip("[]").partition("=")[0] for word in words}
        assert {word for word in written if word.startswith("--")} <= {*known, "--help"}, (
            page,
            line,
        )
        if is_whole and "--help" not in words:
            command.make_context(f"{page}: harness {line}", words)


def yaml_examples():
    for page in PAGES:
        for number, block in enumerate(blocks(page)):
            if block.language == "yaml" and page != "docs/extending.md":
                yield pytest.param(block.text, id=f"{page}:{number}")


@pytest.mark.parametrize("text", list(yaml_examples()))
def test_every_yaml_example_is_valid(text):
    data = yaml.safe_load(text)
    if isinstance(data, list):
        # A list is checks, or the rows of a dsh patch.
        assert all("id" in row or "insert" in row or parse_check(row, "docs") for row in data)
        return
    kind = next(kind for kind in FILES if data.keys() <= kind.model_fields.keys())
    settings = parse_settings(kind, yaml.safe_dump(FILES[kind] | data).encode(), "docs")
    assert all(parse_check(check, "docs") for check in getattr(settings, "checks", []))


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", (ROOT / page).read_text()
    ):
        linked = (ROOT / page).parent / target if target else ROOT / page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
