"""`skills triggers`: run each case once against the whole catalogue, up to the choice of skill."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from harness.config.files import suggest
from harness.errors import Outage, Stop, UserError
from harness.masking import Masker
from harness.models.ask import Unreadable
from harness.models.gateway import Gateway
from harness.models.meter import Meter
from harness.probing.arm_folders import in_folders
from harness.probing.lineup import line_up
from harness.probing.options import Options
from harness.probing.probe import Probe
from harness.probing.project import Project
from harness.reports.figures import count
from harness.skills.catalogue import Found, find_skills, named, own_skills
from harness.skills.triggers import generate as writing
from harness.skills.triggers.cases import Case, about, as_measurement, find_cases
from harness.skills.triggers.stage import Stage, stage_for
from harness.skills.triggers.tally import Triggers, loaded_in, tally
from harness.store.database import Store
from harness.suites.task import Task
from harness.trials.bench import open_bench
from harness.trials.rounds import Rounds

NO_SKILLS = "No skill of your own was found. Name a folder under `skills` in harness.yaml."
NO_CASES = (
    "There is no trigger case for these skills. Put some in a skill's evals/trigger-evals.json, "
    "name a file with --cases, or let a model write some with --generate."
)


async def measure_triggers(
    project: Project,
    names: Sequence[str] = (),
    files: Sequence[Path] = (),
    *,
    generate: bool = False,
    fresh: bool = False,
) -> Triggers:
    """Of the skills in `names`, or of all. `generate` has a model write cases where few exist."""
    found = find_skills(project)
    chosen, catalogue = [_named(found, name) for name in names], own_skills(found)
    if not catalogue:
        raise UserError(NO_SKILLS)
    chosen = chosen or catalogue
    if generate:
        await generate_missing(project, catalogue, chosen)
    with project.store() as store:
        cases = find_cases(project, store, catalogue, files)
        stage = stage_for(project, catalogue, catalogue)
        skills = list(dict.fromkeys(each.name for each in chosen if each.name in stage.arm.skills))
        if not (usable := about(cases, stage, skills)):
            raise UserError(NO_CASES)
        logging.getLogger("harness").info(f"Trying {count(len(usable), 'prompt')}.")
        triggers = await _run(stage, store, usable, skills, fresh=fresh)
    if absent := {name for case in cases for name in case.wanted} - stage.arm.skills.keys():
        triggers.warnings.append(
            f"Cases for unknown skills were left out: {', '.join(sorted(absent))}."
        )
    return triggers


async def generate_missing(
    project: Project, catalogue: Sequence[Found], chosen: Sequence[Found]
) -> None:
    model = project.model_for("skills")
    with project.store() as store:
        cases = find_cases(project, store, catalogue)
        async with Gateway(project.settings) as gateway:
            await gateway.prepare(model)
            for found in (each for each in chosen if writing.has_too_few(cases, each.name)):
                try:
                    await writing.generate(gateway, model, Meter(), store, found)
                except Unreadable as error:
                    raise Outage(f"No cases were written for {found.name}: {error}.") from None


def _named(catalogue: Sequence[Found], name: str) -> Found:
    own = own_skills(catalogue)
    if found := named(own, name):
        return found
    if named(catalogue, name):
        raise UserError(
            f"`{name}` belongs to a host or a plugin, so it is not probed. "
            "Copy it to a folder of your own to measure it."
        )
    if broken := next((each for each in catalogue if each.name == name), None):
        raise UserError(f"The skill `{name}` cannot load. {broken.problems[0]}")
    fix = suggest(name, (each.name for each in own)) if own else NO_SKILLS
    raise UserError(f"There is no skill `{name}`. {fix}")


async def _run(
    stage: Stage, store: Store, cases: Sequence[Case], skills: Sequence[str], *, fresh: bool
) -> Triggers:
    project, measurement = stage.project, as_measurement(cases, stage, skills)
    lineup = line_up(project.resolver(), stage.commit, [])
    probe = Probe(project, store, lineup, measurement, Options(fresh=fresh), own_suites=False)
    with in_folders(project, [lineup.baseline]) as (arm,):
        async with open_bench(probe.site(), store, [arm], measurement.tasks) as bench:
            rounds = probe.rounds_on(bench)
            stopped = await _play(rounds, measurement.tasks)
    outcomes = [each.outcome for each in rounds.played]
    rounds.store.never_reuse(each.id for each in outcomes if each.status != "finished")
    trials = [rounds.store.get(each.id) for each in outcomes if each.status == "finished"]
    why = stopped or next((each.error for each in outcomes if each.error), "A budget ran out.")
    if not trials:
        raise Stop(f"No case could be measured. {why}")
    triggers = tally(cases, {trial.task: loaded_in(trial, arm) for trial in trials}, arm, skills)
    spent = bench.gateway.spent
    triggers.paid_calls, triggers.tokens, triggers.usd = spent.paid_calls, spent.tokens, spent.usd
    triggers.warnings += bench.executor.warnings
    if triggers.unmeasured:
        triggers.warnings.append(f"Not measured: {count(triggers.unmeasured, 'case')}. {why}")
    return Masker(bench.gateway.secrets).model(triggers)


async def _play(rounds: Rounds, tasks: Sequence[Task]) -> str | None:
    """As far as the budget goes. Returns why the gateway stopped, if it did."""
    budget, gateway, started = rounds.bench.settings.budget, rounds.bench.gateway, 0
    with suppress(TimeoutError):
        try:
            limit = asyncio.timeout(budget.minutes and budget.minutes * 60)
            async with limit, asyncio.TaskGroup() as group:
                for position, task in enumerate(tasks):
                    round_ = rounds.look_up(position, task, 0, [])
                    started += round_.new_trials
                    if gateway.stopped or (budget.trials is not None and started > budget.trials):
                        break
                    await rounds.start(round_, group)
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
    return gateway.stopped
