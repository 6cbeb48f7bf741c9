"""`harness init`, and the first probe after it."""

import json
import shutil
import subprocess
import sys

import jsonschema
import pytest
import yaml

from tests.support.project import Project

SKILL = "---\nname: deploy\ndescription: For deploys.\n---\nSteps.\n"


@pytest.fixture(autouse=True)
def no_host_installed(monkeypatch):
    """A host on the machine that runs the tests must not be picked."""
    which = shutil.which
    hosts = ("claude", "codex", "dsh")
    monkeypatch.setattr(shutil, "which", lambda n, **o: None if n in hosts else which(n, **o))


def settings(project, name):
    return yaml.safe_load(project.read(name))


@pytest.mark.parametrize(
    "files", [{}, {"prompts/system.txt": "Be kind."}, {"AGENTS.md": "Be kind."}]
)
def test_init_then_probe_measures_the_example(project, model, files):
    model.script = lambda request: "144" if "nothing else" in request.system else "It is 144."
    assert project.write(files).run("init").code == 0
    ran = project.commit().probe(env={"HARNESS_SANDBOX": "none"})
    assert (ran.candidate["verdict"], ran.candidate["claim"]) == ("improved", "suite")
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize("folder", [".", "my agent"])
def test_the_first_probe_needs_no_commit_of_what_init_wrote(project, model, folder):
    model.script = lambda request: "144" if "nothing else" in request.system else "It is 144."
    inner = Project(project.commit().root / folder)
    inner.run("init")
    assert inner.probe().candidate["verdict"] == "improved"
    project.commit()
    assert inner.run("probe", "--keep").code == 0
    assert "nothing else" in inner.read("prompts/system.md")


@pytest.mark.parametrize("kind", ["command", "python"])
def test_a_program_is_set_up_as_the_refusal_says(project, kind):
    [example] = [
        line for line in project.run("init", "--agent", kind).stderr.split("\n") if "kind:" in line
    ]
    suite = {"tasks": ["Hi"], "checks": [{"rubric": "Is kind"}]}
    project.write({"harness.yaml": example, "suites/own.yaml": suite})
    assert project.run("init", "--ci").code == 0
    assert settings(project, "probe.yaml")["judge"]["model"]


def test_the_workflow_has_the_keys_of_the_agent_and_the_judge(project):
    probe = {
        "judge": {"panel": ["anthropic/a", "gemini/b"]},
        "endpoints": {"openai": {"key_env": "TEAM_KEY"}},
    }
    ran = project.write("probe.yaml", probe).run("init", "--ci", "--model", "openai/c")
    steps = settings(project, ".github/workflows/harness.yml")["jobs"]["gate"]["steps"]
    [keys] = [list(step["env"]) for step in steps if step.get("name") == "Gate"]
    assert keys == ["TEAM_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"]
    assert "set `gate.require` to `no-harm`" in ran.stdout


def test_it_finds_the_host_the_skills_and_the_evals(project):
    evals = {"evals": [{"id": n, "prompt": f"Deploy {n}", "expectations": ["Did"]} for n in (1, 2)]}
    project.write(
        {
            "CLAUDE.md": "Rules.",
            ".claude/skills/deploy/SKILL.md": SKILL,
            ".claude/skills/deploy/evals/evals.json": evals,
            "node_modules/x/skills/y/SKILL.md": SKILL,
        }
    ).run("init")
    assert settings(project, "harness.yaml") == {
        "agent": {"kind": "claude-code"},
        "skills": [".claude/skills"],
        "files": ["CLAUDE.md"],
    }
    probe = settings(project, "probe.yaml")
    assert probe["suites"] == [".claude/skills/deploy/evals/evals.json"]
    assert (probe["repeats"], probe["judge"]) == (10, {"agent": "claude-code"})


def test_a_large_suite_gets_the_general_claim_and_no_repeats(project):
    tasks = [{"input": f"Task {n}"} for n in range(100)]
    project.write("suites/own.yaml", {"tasks": tasks, "checks": [{"equals": "x"}]}).run("init")
    probe = settings(project, "probe.yaml")
    assert (probe["repeats"], probe["gate"]["claim"], "suites" in probe) == (1, "general", False)
    assert not (project.root / "suites/starter.yaml").exists()


def test_it_overwrites_nothing(project):
    project.write(".gitlab-ci.yml", "own: {script: make}\n").run("init", "--ci")
    project.commit({"probe.yaml": "repeats: 2\n", ".gitlab/harness.yml": "mine"})
    again = project.run("init", "--ci", "--json").json
    assert (again["written"], project.git("status", "--porcelain")) == ([], "")
    assert project.read(".gitlab-ci.yml") == "own: {script: make}\n"


@pytest.mark.parametrize(
    ("service", "path"), [("github", ".github/workflows/harness.yml"), ("gitlab", ".gitlab-ci.yml")]
)
def test_the_workflow_runs_the_gate_and_caches_the_store(project, service, path):
    project.run("init", "--ci", service, "--agent", "codex")
    workflow = json.dumps(settings(project, path))
    assert all(words in workflow for words in ("harness gate", "store.sqlite", "@openai/codex"))
    assert settings(project, "probe.yaml")["gate"]["require"] == "no-harm"


def test_the_schemas_accept_what_init_writes_and_refuse_a_typo(project):
    project.run("init")
    files = {"harness": "harness.yaml", "probe": "probe.yaml", "suite": "suites/starter.yaml"}
    for name, file in files.items():
        schema = json.loads(project.read(f".harness/schemas/{name}.json"))
        assert any("description" in field for field in schema["properties"].values())
        jsonschema.validate(settings(project, file), schema)
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(settings(project, file) | {"typo": 1}, schema)


def test_a_probe_can_be_a_pytest_test(quiz):
    quiz.branch("better", {"prompt.md": "Skill 100."}).branch("worse", {"prompt.md": "Skill 0."})
    tests = """
        import sys

        def test_nothing_is_loaded_until_it_is_used():
            assert [m for m in sys.modules if m.startswith("harness.")] == ["harness.pytest_plugin"]

        def test_better(harness_probe):
            assert harness_probe("better").candidates[0].delta > 0

        def test_worse(harness_probe):
            harness_probe("worse")

        def test_same(harness_probe):
            harness_probe("main")
        """
    command = [sys.executable, "-m", "pytest", "-q", "test_agent.py"]
    quiz.write("test_agent.py", tests)
    output = subprocess.run(command, cwd=quiz.root, capture_output=True, text=True).stdout
    assert "1 failed, 2 passed, 1 skipped" in output
    assert "worse: regressed" in output
