"""What the worker calls while a host runs. Until `skills.enabled` is set, nothing is recorded."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness.digest import digest
from harness.errors import UserError
from harness.models.gateway import Gateway
from harness.probing.project import Project
from harness.skills.assessor import Assessor
from harness.skills.catalogue import Found, find_skills
from harness.skills.episode import Episode
from harness.skills.injection import annotation, publish, tell_sessions
from harness.skills.recorder import Recorder
from harness.skills.records import Records
from harness.skills.sessions import Reading, give_up, read_session, take_in_log
from harness.skills.storage import open_records
from harness.skills.window import excerpt
from harness.store import mailbox
from harness.store.spending import DAY, HOUR
from harness.transcripts.transcript import Step

LOOKUP_SECONDS = 1.5


@dataclass(frozen=True)
class Load:
    session: str
    call_id: str
    skill: str
    log: Path | None = None
    cwd: str | None = None
    prompt: str | None = None


def refresh(project: Project) -> None:
    """Rewrite what the agent is told, as after a change to the settings or to a skill."""
    if not project.settings.skills.enabled:
        tell_sessions(project, "", {}, 0)
        return
    with open_records(project) as records, suppress(OSError):
        skills = find_skills(project)
        Recorder(project, records, skills).note_texts(skills)
        publish(project, records, skills, fresh=True)


async def skill_loaded(project: Project, load: Load) -> None:
    """Open an episode and predict it. A second call for the same load adds nothing."""
    settings = project.settings.skills
    if not settings.enabled:
        return
    with open_records(project) as records:
        name = digest(load.session, load.call_id)[:16]
        episode = records.episode(name) or _open(project, records, load, name)
        prediction = episode.prediction
        if episode.predicting.status == "pending":
            async with Gateway(project.settings) as gateway:
                prediction = await Assessor(project, records, gateway).predict(episode)
        belief = records.belief(episode.skill.name, episode.skill.version)
    if settings.prompt.annotate_skill_result:
        note = annotation(belief, prediction, settings.prompt.annotation_max_chars)
        with suppress(OSError):
            mailbox.answer_load(project.root, load.call_id, note)


async def turn_ended(project: Project, log: Path) -> None:
    """Close and judge the loads of a log's finished turns."""
    if project.settings.skills.enabled:
        with open_records(project) as records:
            await _follow(project, records, [log.resolve()])


async def sweep(project: Project) -> None:
    """The same for turns whose end no hook reported."""
    if project.settings.skills.enabled:
        with open_records(project) as records:
            if records.count("recording") or _left_unjudged(records):
                await _follow(project, records, [])


def _open(project: Project, records: Records, load: Load, name: str) -> Episode:
    recorder, reading, now = Recorder(project, records, _look_up(project)), Reading(), time.time()
    log = load.log.resolve() if load.log else None
    with suppress(UserError):  # A host may not have written its log yet.
        reading = read_session(recorder, log, resume=True) if log else reading
    skill, masker = recorder.loaded(load.skill, reading.host, now), recorder.masker
    # When this process is late, the log already shows what followed, which a prediction must not.
    logged = [each.task for each in reading.loads if each.skill.name == skill.name][-1:]
    goal = excerpt(masker, load.prompt or "", 600)
    if logged and (not goal or logged[0].user_goal == goal):
        task = logged[0]
    else:
        if goal and reading.said.context(masker, None).user_goal != goal:
            reading.said.hear(Step(kind="user", text=load.prompt or ""))
        task = reading.said.context(masker, load.cwd)
    episode = Episode(id=name, skill=skill, started_at=now, task=task, call_id=load.call_id)
    episode.session, episode.log = masker.text(load.session), str(log) if log else None
    records.save(episode)
    return episode


def _look_up(project: Project) -> list[Found]:
    """A folder of skills may lie on a disk that does not answer."""
    pool = ThreadPoolExecutor(1)
    try:
        return pool.submit(find_skills, project).result(LOOKUP_SECONDS)
    except TimeoutError, UserError:
        return []
    finally:
        pool.shutdown(wait=False)


async def _follow(project: Project, records: Records, logs: Sequence[Path]) -> None:
    recorder, closed = Recorder(project, records, find_skills(project)), []
    overdue = [each for each in records.episodes(state="recording") if recorder.is_overdue(each)]
    for log in dict.fromkeys([*logs, *(Path(each.log) for each in overdue if each.log)]):
        with suppress(UserError):
            closed += take_in_log(recorder, log, resume=True)
    for episode in records.episodes(state="recording"):
        if any(episode.id == each.id for each in overdue):  # Reading its log would have closed it.
            give_up(recorder, episode, is_logged=False)
    due = {each.id: each for each in (*closed, *_left_unjudged(records))}
    if due := {name: each for name, each in due.items() if each.state == "observed"}:
        async with Gateway(project.settings) as gateway:
            await Assessor(project, records, gateway).assess(list(due.values()))
        records.prune()
    with suppress(OSError):
        publish(project, records, recorder.skills, fresh=False)


def _left_unjudged(records: Records) -> list[Episode]:
    """By a process that was killed. A newer one may still be in another's hands."""
    now = time.time()
    found = records.episodes(state="observed", since=now - DAY)
    return [e for e in found if e.judging.status == "pending" and e.started_at < now - HOUR]
