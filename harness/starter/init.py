"""Write the settings, a starter suite, an example candidate and a CI workflow."""

import json
import math
import os
import posixpath
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from harness.changes.candidate import CANDIDATES, waiting_patches
from harness.changes.repository import REGULAR, Repository
from harness.config.files import load_settings, suggest
from harness.config.harness import HARNESS_FILE, HOSTS, PROGRAMS, HarnessSettings
from harness.config.probe import PROBE_FILE, ProbeSettings
from harness.errors import UserError
from harness.starter.schemas import write_schemas
from harness.starter.survey import EMBEDDED_MODEL, Survey, survey
from harness.starter.workflow import workflow_for
from harness.suites.load import load_suites
from harness.suites.task import Task

KINDS = ("chat", "tools", *HOSTS)
PROGRAM_EXAMPLES = {
    "command": 'run: [python3, "{harness}/agent.py"]',
    "python": 'call: "agent:answer"',
}
STARTER_SUITE = "suites/starter.yaml"
STARTER_PROMPT = "prompts/system.md"
EXAMPLE_RULE = "Reply with exactly what was asked for, and nothing else."
EXAMPLE_HEADER = b"Ask for bare answers\n\nAn example from `harness init`. Delete it at will.\n\n"

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    # GitHub's workflows and the suites use braces themselves.
    variable_start_string="<<",
    variable_end_string=">>",
    trim_blocks=True,
    keep_trailing_newline=True,
    undefined=jinja2.StrictUndefined,
)
TEMPLATES.filters["quoted"] = lambda value: json.dumps(value, ensure_ascii=False)


@dataclass
class Setup:
    root: Path
    written: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    """Files that were there already, and are as they were."""
    notes: list[str] = field(default_factory=list)

    def write(self, name: str, content: str | bytes) -> None:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("xb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
        except FileExistsError:
            self.kept.append(name)
        else:
            self.written.append(name)

    def render(self, name: str, template: str, **values: object) -> None:
        self.write(name, TEMPLATES.get_template(f"{template}.jinja").render(values))


def init(root: Path, kind: str | None, model: str | None, ci: str | None) -> Setup:
    if kind in PROGRAMS:
        raise UserError(
            f"For a program of your own, first write {HARNESS_FILE}, as in\n"
            f"  agent: {{kind: {kind}, {PROGRAM_EXAMPLES[kind]}}}\n"
            "Then `harness init` keeps it, and writes the rest."
        )
    if kind and kind not in KINDS:
        raise UserError(f"--agent: `{kind}` is no kind of agent. {suggest(kind, KINDS)}")
    repo, setup = Repository(root), Setup(root)
    workflow = workflow_for(repo, ci) if ci else None
    found = survey(repo)
    _write_harness(setup, found, kind, model)
    harness = load_settings(HarnessSettings, root / HARNESS_FILE)
    _write_measurement(setup, found, harness, for_ci=bool(ci))
    if HARNESS_FILE in setup.written and not waiting_patches(root):
        patch = (
            _first_line(repo) if STARTER_PROMPT in setup.written else _one_more_line(repo, harness)
        )
        if patch:
            setup.write(f"{CANDIDATES}/example.patch", EXAMPLE_HEADER + patch)
    if workflow:
        probe = load_settings(ProbeSettings, root / PROBE_FILE)
        place = posixpath.relpath(repo.top / workflow.path, root)
        setup.render(place, workflow.template, **workflow.values(repo, harness, probe))
        setup.notes += workflow.notes(harness, probe)
    write_schemas(root)
    return setup


def _write_harness(setup: Setup, found: Survey, kind: str | None, model: str | None) -> None:
    if (setup.root / HARNESS_FILE).exists():
        setup.kept.append(HARNESS_FILE)
        if kind or model:
            setup.notes.append(f"--agent and --model were not used. Edit {HARNESS_FILE} instead.")
        return
    if not kind:
        hosted = (model or found.model or "local/").split("/")[0] != "local"
        agentic = hosted and (found.skills or found.instructions)
        kind = found.host or ("tools" if agentic else "chat")
    if kind not in HOSTS and not (model := model or found.model):
        model = EMBEDDED_MODEL
        setup.notes.append(
            "No API key is set, so the agent is the small embedded model. It needs the extra "
            "`local`: in harness's clone, pip install '.[local]'."
        )
    # The built-in agents read no instructions file by themselves, but for AGENTS.md under `tools`.
    read_itself = {"chat": [], "tools": ["AGENTS.md"]}.get(kind, found.instructions)
    files = [path for path in found.instructions if path in read_itself]
    rows = [path for path in found.instructions if path not in files] + found.prompts
    enabled = len(rows) - len(found.prompts) + (not found.instructions)
    if not rows and not files:
        setup.write(STARTER_PROMPT, "")
        rows = [STARTER_PROMPT]
    skills = [] if kind == "chat" else found.skills
    if found.skills and not skills:
        setup.notes.append("A `chat` agent loads no skills. With a key, use `--agent tools`.")
    values = {"rows": rows, "enabled": enabled, "files": files, "skills": skills}
    setup.render(HARNESS_FILE, HARNESS_FILE, kind=kind, model=model, **values)


def _write_measurement(
    setup: Setup, found: Survey, harness: HarnessSettings, *, for_ci: bool
) -> None:
    if (setup.root / PROBE_FILE).exists():
        setup.kept.append(PROBE_FILE)
        return
    suites, tasks = [], []
    own = ["suites"] if any((setup.root / "suites").glob("[!.]*")) else []
    for name in own + found.evals:
        try:
            tasks += load_suites(setup.root, [name]).tasks
        except UserError as error:
            setup.notes.append(f"{name} is not used. {error}")
        else:
            suites.append(name)
    if not suites:
        setup.render(STARTER_SUITE, "starter.yaml")
        suites, tasks = [STARTER_SUITE], load_suites(setup.root, [STARTER_SUITE]).tasks
    agent = harness.agent
    model = agent.model or found.model or EMBEDDED_MODEL
    judge = {"agent": agent.kind} if agent.kind in HOSTS else {"model": model}
    setup.render(
        PROBE_FILE,
        PROBE_FILE,
        # With only the starter, the default takes in whatever suite the user adds.
        suites=None if suites in (["suites"], [STARTER_SUITE] * (not own)) else suites,
        tasks=len(tasks),
        judge=judge if any(map(_is_judged, tasks)) else None,
        **_gate_for(len(tasks), for_ci=for_ci),
    )


def _is_judged(task: Task) -> bool:
    return bool(task.suite.pairwise) or any(check.kind == "rubric" for check in task.checks)


def _gate_for(tasks: int, *, for_ci: bool) -> dict[str, object]:
    """About 80 pairs, which find a gain of some 15 points. CI must let a harmless change pass."""
    in_ci = "no-regression" if tasks >= 500 else "no-harm"
    return {
        "repeats": min(10, math.ceil(80 / tasks)),
        "claim": "general" if tasks > 20 else "suite",
        "require": in_ci if for_ci else "improvement",
    }


def _first_line(repo: Repository) -> bytes:
    """With no git header, it applies both before and after the empty file is committed."""
    path = repo.prefix + STARTER_PROMPT
    return os.fsencode(f"--- a/{path}\t\n+++ b/{path}\t\n@@ -0,0 +1 @@\n+{EXAMPLE_RULE}\n")


def _one_more_line(repo: Repository, harness: HarnessSettings) -> bytes | None:
    rows = [row.file for row in harness.prompt if row.file and not row.disabled]
    tree = repo.working_tree()
    entries = repo.entries(tree)
    for path in [*rows, *harness.files]:
        if path in entries and entries[path].mode == REGULAR:
            text = repo.read(entries[path]).rstrip(b"\n") + f"\n\n{EXAMPLE_RULE}\n".encode()
            return repo.patch(tree, repo.edit(tree, {path: repo.store(text)}))
    return None
