import json
import shutil

import pytest

from tests.support.docs import ROOT, follow
from tests.support.dream_story import (
    NARROWED,
    NEVER_FIRES,
    dreaming,
    give_user_the_skill,
    misuse,
    trigger_file,
)
from tests.support.model_server import SPENT_QUOTA, ToolCall
from tests.support.quiz import MODEL
from tests.support.skill_story import FORM, SHEET, SKILL, skill_file, skill_files


def triggers(project, *args):
    ran = project.run("skills", "triggers", *args, "--json")
    assert ran.code == 0, ran.stderr
    return ran.json


@pytest.fixture
def wide(project, model):
    model.script = dreaming()
    return project.commit(skill_files() | {"skills/pdf-forms/evals/triggers.json": trigger_file()})


def test_a_wide_description_has_low_precision(wide, model):
    (skill,) = triggers(wide)["skills"]

    assert (skill["hits"], skill["wrong_loads"], skill["findings"]) == (5, 8, ["too wide"])
    # Wilson's interval for 5 of 13.
    assert skill["precision"]["interval"] == pytest.approx([0.177, 0.645], abs=0.001)
    assert "precision 5/13 (18% to 64%); too wide" in wide.run("skills", "triggers").stdout
    assert len(model.requests) == 13


def test_a_narrow_description_is_found_though_it_is_not_committed(wide):
    wide.write(SKILL, skill_file(description=NEVER_FIRES))

    (skill,) = triggers(wide, "pdf-forms")["skills"]

    assert (skill["recall"]["value"], skill["precision"]) == (0, None)
    assert skill["findings"] == ["too narrow"]


def test_a_persons_candidate_is_held_to_recall_too(wide):
    wide.write("many.json", {"skill": "pdf-forms", "cases": trigger_file(2, 12)}).commit()
    wide.branch("silent", {SKILL: skill_file(description=NEVER_FIRES)})
    wide.branch("narrow", {SKILL: skill_file(description=NARROWED)})

    ran = wide.run("skills", "triggers", "--candidate", "silent", "--cases", "many.json", "--json")

    assert (ran.code, ran.candidate["verdict"]) == (1, "no-improvement")
    assert ran.candidate["delta"] > 0.5
    assert wide.run("adopt", "silent").code == 1
    assert wide.run("skills", "triggers", "--candidate", "narrow").code == 0
    assert wide.run("adopt", "narrow").code == 0


def test_cases_from_episodes_and_from_a_model_are_marked(tmp_path, project, model, home):
    model.script = dreaming()
    give_user_the_skill(home)
    shutil.rmtree(project.root / ".git")
    project.write("probe.yaml", {"skills": {"enabled": True, "model": MODEL}})
    assert "--generate" in project.run("skills", "triggers").stderr
    misuse(project, [FORM, SHEET, f"/pdf-forms {SHEET}", f"Use $pdf-forms. {FORM}"])

    found = triggers(project, "--generate")

    assert (found["cases"], found["model_labelled"]) == ({"episode": 2, "model": 13}, 15)
    assert triggers(project, "--generate")["paid_calls"] == 0


def test_bad_input_and_spent_budgets(wide, model):
    assert "Did you mean `pdf-forms`?" in wide.run("skills", "triggers", "pdf-form").stderr
    wide.write("other.jsonl", [{"input": "Hi", "checks": [{"contains": "Hi"}]}])
    assert "no trigger case" in wide.run("skills", "triggers", "--cases", "other.jsonl").stderr

    wide.write("probe.yaml", {"sandbox": "none", "budget": {"trials": 4}})
    ran = wide.run("skills", "triggers", "--json")
    assert (ran.code, ran.json["unmeasured"]) == (3, 9)
    model.script = lambda request: SPENT_QUOTA
    ran = wide.run("skills", "triggers", "--fresh")
    assert (ran.code, "quota" in ran.stderr) == (3, True)


def test_a_catalogue_of_42_costs_one_call_a_case(project, model, shared):
    shutil.copytree(shared / "suites/skill-routing", project.root, dirs_exist_ok=True)
    cases = json.loads(project.read("trigger-evals.json"))["cases"]
    wanted = {case["prompt"]: case["expected"] for case in cases}

    def confuses_two(request):
        """It would call a tool for ever."""
        name = {"deep-audit": "auditor"}.get(wanted[request.user], wanted[request.user])
        return ToolCall("skill", {"name": name}) if name else ToolCall("read", {"path": "x"})

    model.script = confuses_two
    project.commit({name: text for name, text in skill_files().items() if name != SKILL})

    found = triggers(project)

    assert (found["catalogue"], found["cases"], len(model.requests)) == (42, {"file": 50}, 50)
    assert all(request.system.count("\n- ") >= 42 for request in model.requests)
    confused = list(wanted.values()).count("deep-audit")
    assert found["confusions"] == [{"wanted": "deep-audit", "loaded": "auditor", "cases": confused}]
    assert (len(found["mistakes"]), found["unmeasured"]) == (confused, 0)


def test_the_example_in_the_docs(project, model):
    model.script = dreaming()
    (printed,) = follow("docs/skill-repair.md", project.commit(skill_files()))
    page = (ROOT / "docs/skill-repair.md").read_text()
    assert all(line in page for line in printed.splitlines() if not line.startswith("Note:"))


def test_a_project_that_is_a_skill_keeps_its_measurement_out_of_the_snapshot(project, model):
    model.script = dreaming()
    project.write(
        {
            "SKILL.md": skill_file(),
            "scripts/fill.py": "",
            "probe.yaml": {"sandbox": "none", "skills": {"model": MODEL}},
            "suites/work.yaml": {"tasks": [{"input": FORM}], "checks": [{"contains": "Done"}]},
            "evals/triggers.json": {"skill": "pdf-forms", "cases": trigger_file(1, 1)},
        }
    )
    triggers(project)

    copy = project.root / ".harness/skill-repository/catalogue/pdf-forms"
    assert sorted(path.name for path in copy.iterdir()) == ["SKILL.md", "evals", "scripts"]
    assert triggers(project.write("reports/1/report.md", "New"))["paid_calls"] == 0
