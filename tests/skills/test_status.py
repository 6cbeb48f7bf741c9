"""Which skills are found, and what is said of each."""

import os

from harness.probing.project import Project as Opened
from harness.skills.status import gaps_text, read_status, status_text
from tests.support.docs import follow
from tests.support.project import Project
from tests.support.skill_story import SHEET, loading, skill_file, write_log


def listed(project):
    ran = project.run("skills", "status", "--json")
    assert ran.code == 0, ran.stderr
    return {each["name"]: each for each in ran.json["skills"]}


def test_a_plain_folder_lists_every_skill_and_gains_no_file(tmp_path, home):
    folder = Project(tmp_path / "plain").write(
        {
            ".claude/skills/good/SKILL.md": skill_file("good"),
            ".agents/skills/long/SKILL.md": skill_file("Long_Name", "x" * 1025),
            "skills/bare/SKILL.md": "No frontmatter.",
            "skills/binary/SKILL.md": b"\xff\xfe\x00\xd8",
            "skills/notes/README.md": "Not a skill.",
        }
    )
    Project(home).write(".codex/skills/mine/SKILL.md", skill_file("mine"))
    (folder.root / "skills/pipe").mkdir()
    os.mkfifo(folder.root / "skills/pipe/SKILL.md")
    (folder.root / "skills/good").symlink_to("../.claude/skills/good")
    found = listed(folder)
    counts = {name: len(each["problems"]) for name, each in found.items()}
    assert counts == {"good": 0, "mine": 0, "Long_Name": 3, "bare": 1, "binary": 1, "pipe": 1}
    assert "no frontmatter" in found["bare"]["problems"][0] and found["bare"]["description"] == ""
    assert "bare: " in folder.run("skills", "status").stdout
    assert "No load" in folder.run("skills", "gaps").stdout
    assert "no dream" in folder.run("skills", "journal").stdout
    assert not (folder.root / ".harness").exists()


def test_only_the_users_own_plain_files_are_editable(calibrated, home, tmp_path):
    Project(home).write(
        {
            f"{each}/SKILL.md": skill_file(each.split("/")[-1])
            for each in (
                ".agents/skills/own",
                ".dsh/skills/other",
                ".agents/skills-old/escaped",
                "linked",
            )
        }
    )
    skills = home / ".agents/skills"
    (skills / "escaped").symlink_to("../skills-old/escaped")
    (skills / "linked").mkdir()
    (skills / "linked/SKILL.md").symlink_to(home / "linked/SKILL.md")
    assert [name for name, each in listed(calibrated).items() if each["editable"]] == [
        *("other", "own")
    ]
    calibrated.write("probe.yaml", {"skills": {"dream": {"editable_sources": ["user-dsh"]}}})
    assert [name for name, each in listed(calibrated).items() if each["editable"]] == ["other"]


def test_every_published_skill_is_listed(project, shared):
    (project.root / "skills").symlink_to(shared / "skills")
    rows = project.run("skills", "status", "--json").json["skills"]
    assert len(rows) == len(list(shared.glob("skills/*/SKILL.md")))
    assert all(each["description"] or each["problems"] for each in rows)


def test_settings_are_checked(project):
    project.write("probe.yaml", "skills:\n  dream: {time: 23:30, time_zone: Europe/Lisbon}\n")
    assert project.run("skills", "status").code == 0
    for written, hint in [
        ("predict: {sample_rate: 2}", "sample_rate"),
        ("dream: {time: '25:00'}", "time"),
        ("dream: {time_zone: Mars/Olympus}", "not a time zone"),
        ("enable: true", "enabled"),
    ]:
        ran = project.write("probe.yaml", f"skills:\n  {written}\n").run("skills", "status")
        assert ran.code == 2 and "line 2" in ran.stderr and hint in ran.stderr


def test_the_page_can_be_followed(calibrated, home):
    log = home / ".codex/sessions/rollout-1.jsonl"
    log.parent.mkdir()
    write_log(calibrated, [loading(SHEET, host="codex")], "codex").rename(log)
    calibrated.write({"harness.yaml": None, "probe.yaml": None})
    before, _, gaps = follow("docs/skills.md", calibrated)
    assert "pdf-forms" in before and "not for: spreadsheet tasks" in gaps
    after = calibrated.run("skills", "status").stdout
    assert "110 tokens on predictions" in after and "Next dream: " in after


def test_what_an_agent_is_answered_has_a_bounded_size(calibrated):
    names = [f"{'long-' * 10}{number}" for number in range(25)]
    calibrated.write({f"skills/{name}/SKILL.md": skill_file(name) for name in names})
    log = write_log(calibrated, [loading(SHEET, skill=name) for name in names])
    calibrated.run("skills", "observe", log)
    status = read_status(Opened.find(calibrated.root))
    for text in (status_text, gaps_text):
        assert text(status, 2).count("long-" * 10) == 2
        assert 1400 < len(text(status, 999)) <= 1600
