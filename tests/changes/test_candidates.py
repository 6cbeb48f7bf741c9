"""Branches, patches and uncommitted edits, as `harness diff` and `harness probe` see them."""

import re

import pytest

from tests.support.project import Project
from tests.support.quiz import MODEL, quiz_files

LINES = "".join(f"Rule {n}.\n" for n in range(20))


def skill(name, description="Use it.", body="Do it."):
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"


def rows(project, *args):
    ran = project.run("diff", *args, "--json")
    assert ran.code == 0, ran.stderr
    return {change["row"]: change for change in ran.candidate["changes"]}


def test_a_file_that_git_has_lost_is_named(quiz):
    quiz.branch("better", {"prompt.md": "Skill 90."})
    blob = quiz.git("rev-parse", "better:prompt.md").strip()
    (quiz.root / ".git/objects" / blob[:2] / blob[2:]).unlink()
    ran = quiz.run("diff", "better")
    assert (ran.code, blob in ran.stderr) == (2, True), ran.stderr


def test_diff_shows_rows_added_removed_and_changed(quiz):
    def settings(prompt, **more):
        return {"agent": {"model": MODEL}, "prompt": prompt, "skills": ["skills"], **more}

    role, tone = {"id": "role", "file": "prompt.md"}, {"id": "tone", "text": "Be brief."}
    quiz.commit({"harness.yaml": settings([role, tone]), "skills/a/SKILL.md": skill("a")})
    edited = settings([role, tone | {"disabled": True}, {"id": "new", "text": "Hi."}])
    edited |= {"agent": {"model": MODEL, "params": {"temperature": 0}}, "tools": {"bash": False}}
    quiz.write({"harness.yaml": edited, "skills/a/SKILL.md": skill("a", body="Do it well.")})
    found = rows(quiz.write("prompt.md", "Skill 50."), ".")
    assert {row: change["kind"] for row, change in found.items()} == {
        "agent.params.temperature": "added",
        "prompt role": "changed",
        "prompt tone": "removed",
        "prompt new": "added",
        "tool bash": "added",
        "skill a body": "changed",
    }
    assert found["prompt role"]["diff"] == "-Skill 30.\n+Skill 50."
    quiz.git("restore", ".")
    assert list(rows(quiz.write("harness.yaml", settings([tone, role])), ".")) == [
        "order of prompt rows"
    ]


def test_a_branch_is_its_changes_since_the_merge_base(quiz):
    quiz.commit({"prompt.md": LINES}).branch("edit", {"prompt.md": LINES.replace("e 1.", "e one.")})
    quiz.commit({"prompt.md": LINES.replace("e 18.", "e eighteen.")})
    diff = rows(quiz, "edit")["prompt role"]["diff"]
    assert [line for line in diff.split("\n") if line[0] != " "] == ["-Rule 1.", "+Rule one."]


def test_a_conflict_is_an_error_that_names_the_file(quiz):
    quiz.branch("edit", {"prompt.md": "Skill 1."}).patch("fix", {"prompt.md": "Skill 2."})
    quiz.commit({"prompt.md": "Skill 3."})
    for name in ("edit", "fix"):
        ran = quiz.probe(name)
        assert (ran.code, "prompt.md" in ran.stderr) == (2, True)


@pytest.mark.parametrize("written", ["fix", "fix.patch", "candidates/fix.patch"])
def test_a_patch_brings_its_title_and_reason(quiz, written):
    title = "Stärken: a title that is long enough for git to fold it over two lines of the header"
    quiz.patch("fix", {"prompt.md": "Skill 99."}, f"{title}\n\nBecause.")
    candidate = quiz.probe(written).candidate
    assert (candidate["name"], candidate["verdict"]) == ("fix", "improved")
    assert (candidate["title"], candidate["description"]) == (title, "Because.")


@pytest.mark.parametrize(
    "save", [str, str.rstrip, lambda text: "\ufeff" + text.replace("\n", "\r\n")]
)
def test_a_plain_diff_as_editors_save_it(quiz, save):
    quiz.commit({"prompt.md": LINES}).write("prompt.md", LINES.replace("e 5.", "e five."))
    patch = "Spell it out\n\n" + quiz.git("diff")
    quiz.git("restore", ".")
    quiz.write("candidates/five.patch", save(patch).encode())
    assert "+Rule five." in rows(quiz, "five")["prompt role"]["diff"]
    assert quiz.run("diff").stdout.startswith("five: Spell it out")


def test_a_name_that_is_both_a_branch_and_a_patch_is_not_guessed(quiz):
    quiz.branch("fix", {"prompt.md": "Skill 1."}).patch("fix", {"prompt.md": "Skill 2."})
    assert "both" in quiz.run("diff", "fix").stderr
    assert "+Skill 1." in rows(quiz, "heads/fix")["prompt role"]["diff"]


def test_probing_leaves_the_tree_index_refs_and_stash_alone(quiz):
    quiz.branch("better", {"prompt.md": "Skill 90."}).patch("fix", {"prompt.md": "Skill 80."})
    quiz.write("prompt.md", "Stashed.").git("stash", "-q")
    quiz.write("prompt.md", "Staged.").git("add", "prompt.md")
    moved = quiz.read("harness.yaml").replace("prompt.md", "new.md")
    quiz.write({"prompt.md": "Unstaged.", "new.md": "Skill 100.", "harness.yaml": moved})

    def state():
        index = (quiz.root / ".git/index").read_bytes()
        status = quiz.git("--no-optional-locks", "status", "--porcelain", "-uall")
        return index, status, quiz.git("diff"), quiz.git("show-ref", "--head"), quiz.git("reflog")

    state()
    before = state()
    ran = quiz.probe("better", "fix", ".", "--full")
    assert ran.json["candidates"][2]["candidate_mean"] == 1
    assert state() == before


def test_what_a_candidate_changes_in_the_measurement_is_left_out(quiz):
    easy = {"tasks": "quiz.jsonl", "checks": [{"regex": "right|wrong"}]}
    cheat = {"prompt.md": "Skill 30!", "suites/quiz.yaml": easy, "probe.yaml": {"repeats": 2}}
    ran = quiz.branch("cheat", cheat).probe("cheat")
    assert (ran.candidate["delta"], ran.json["repeats"]) == (0, 1)
    assert ran.candidate["left_out"] == ["probe.yaml", "suites/quiz.yaml"]
    assert "suites/quiz.yaml" in quiz.report(ran)


def test_a_project_below_the_git_root_and_another_baseline(project, quiz):
    inner = Project(project.root / "apps" / "bot").write(quiz_files(prompt="Skill 10."))
    project.commit().git("tag", "old")
    inner.commit({"prompt.md": "Skill 100."})
    ran = Project(inner.root / "suites").probe("main", "--baseline", "old")
    assert ran.candidate["verdict"] == "improved"
    assert (inner.root / ran.json["report"]).is_file()


def test_settings_that_are_not_committed_yet_serve_both_arms(project, model):
    model.script = lambda request: "right" if "new" in request.system else "wrong"
    project.commit({"prompt.md": "old"}).write(quiz_files(prompt="new"))
    assert project.probe(".").candidate["verdict"] == "improved"


def test_links_are_followed_inside_the_project(quiz):
    quiz.write({"prompt.md": None, "docs/real.md": "Skill 30."})
    (quiz.root / "prompt.md").symlink_to("docs/real.md")
    quiz.commit().write("docs/real.md", "Skill 31.")
    assert list(rows(quiz, ".")) == ["prompt role"]


@pytest.mark.parametrize(
    ("target", "words"),
    [("../secret.txt", "outside"), ("suites/quiz.jsonl", "measurement"), ("prompt.md", "circle")],
)
def test_a_link_brings_in_neither_the_suite_nor_an_outside_file(quiz, model, target, words):
    (quiz.root.parent / "secret.txt").write_text("Skill 100.")
    (quiz.write("prompt.md", None).root / "prompt.md").symlink_to(target)
    ran = quiz.probe(".")
    assert (ran.code, words in ran.stderr, model.requests) == (2, True, [])


def test_sources_narrow_a_programs_files(quiz):
    quiz.commit({"harness.yaml": {"agent": {"kind": "command", "run": ["cat"]}}})
    quiz.write({"src/a/b.py": "", "src/b.txt": "", "top.py": "", "lib/c.sh": ""})
    assert len(rows(quiz, ".")) == 4
    quiz.write("probe.yaml", {"sources": ["src/**/*.py", "lib"]})
    assert set(rows(quiz, ".")) == {"file src/a/b.py", "file lib/c.sh"}
    assert len(rows(quiz.write("probe.yaml", {"sources": ["."]}), ".")) == 4


def test_a_skill_that_the_candidate_broke_does_not_run_as_the_baseline(quiz, model):
    settings = quiz.read("harness.yaml") + "skills: [skills]\n"
    quiz.commit({"harness.yaml": settings, "skills/a/SKILL.md": skill("a")})
    ran = quiz.write("skills/a/SKILL.md", "No frontmatter.").probe(".")
    assert (ran.code, "skills/a/SKILL.md has no frontmatter" in ran.stderr) == (2, True)


def test_skills_keep_gits_order_when_a_candidate_adds_and_removes_some(quiz, model):
    settings = {"agent": {"kind": "tools", "model": MODEL}, "skills": ["skills"]}
    settings["tools"] = dict.fromkeys(("bash", "read", "write", "edit"), False)
    quiz.commit({"harness.yaml": settings} | {f"skills/{n}/SKILL.md": skill(n) for n in "bcd"})
    quiz.write({"skills/a/SKILL.md": skill("a"), "skills/c/SKILL.md": None})
    model.script = lambda request: "right"
    quiz.probe(".")
    listed = {"".join(re.findall(r"^- (\w):", each.system, re.M)) for each in model.requests}
    assert listed == {"bcd", "abd"}
