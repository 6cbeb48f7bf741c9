"""Episodes after the fact, from hosts' logs and from the trials of a probe."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from harness.changes.arm import Arm
from harness.digest import digest
from harness.errors import UserError
from harness.models.gateway import Gateway
from harness.probing.project import REPORTS, Project
from harness.reports.folder import RESULT_FILE, read_result
from harness.reports.trial_file import TRIALS_FILE, open_trials, read_trials
from harness.skills.assessor import Assessor
from harness.skills.catalogue import find_skills
from harness.skills.episode import Episode, TurnEnd
from harness.skills.injection import publish
from harness.skills.recorder import Recorder
from harness.skills.records import Records
from harness.skills.sessions import take_in_log
from harness.skills.storage import open_records
from harness.skills.window import Conversation, skill_asked_for
from harness.store.trial import BASELINE, Trial
from harness.suites.task import NO_TASKS
from harness.transcripts.discovery import logs_under, project_logs
from harness.transcripts.transcript import Step

ENDINGS: dict[str, TurnEnd] = {"timeout": "timeout", "failed": "error"}


@dataclass
class Intake:
    sources: int = 0
    loads: int = 0
    """That had not been seen before."""
    judged: int = 0
    verdicts: dict[str, int] = field(default_factory=dict)
    unjudged: int = 0
    """Of all that are stored."""
    tokens: int = 0
    failure: str | None = None
    """Why the judge could not be reached."""
    warnings: list[str] = field(default_factory=list)


async def take_in(project: Project, paths: Sequence[Path]) -> Intake:
    """Logs, folders of them and runs. With none, the logs of this project's sessions."""
    intake = Intake()
    sources = [found for path in paths for found in _sources(project, path)]
    sources = sources if paths else [(log, False) for log in project_logs(project.root)]
    with open_records(project) as records:
        recorder = Recorder(project, records, find_skills(project))
        for source, is_named in sources:
            try:
                intake.loads += len(_take(project, recorder, source.resolve()))
                intake.sources += 1
            except UserError as error:
                if is_named:
                    raise
                intake.warnings.append(str(error))
        if project.settings.skills.enabled:
            await _assess(project, records, intake)
            with suppress(OSError):
                publish(project, records, recorder.skills, fresh=True)
        records.prune()
        intake.unjudged = records.count("observed")
        intake.warnings += filter(None, [records.trouble])
    return intake


def _sources(project: Project, path: Path) -> list[tuple[Path, bool]]:
    """Each with whether the user named it, so that it must be readable."""
    beside = [path.parent] * (path.name in (TRIALS_FILE, RESULT_FILE, "report.md"))
    for folder in (path, *beside, project.root / REPORTS / path):
        if (folder / RESULT_FILE).is_file() and (folder / TRIALS_FILE).is_file():
            return [(folder, True)]
    if not path.is_dir():
        return [(path, True)]
    runs = sorted(file.parent for file in path.rglob(TRIALS_FILE))
    logs = [log for log in logs_under(path) if log.parent not in runs]
    return [(each, False) for each in (*runs, *logs)]


def _take(project: Project, recorder: Recorder, source: Path) -> list[Episode]:
    if not source.is_dir():
        return take_in_log(recorder, source, resume=False)
    # A candidate's trials would count each task twice, or tell of a text that nobody has adopted.
    result = read_result(source)
    if not result.baseline:
        raise UserError(f"{source} compares other tools' results, and holds no transcripts.")
    arm = project.resolver(NO_TASKS).resolve(BASELINE, project.repo.commit(result.baseline))
    at = min(result.started.timestamp(), time.time())
    with open_trials(source) as file, recorder.records.together():
        trials = (trial for _, trial in read_trials(file) if trial.arm == BASELINE)
        loads = (load for trial in trials for load in _loads(recorder, arm, trial, result.run, at))
        return list(filter(None, map(recorder.close, loads)))


def _loads(recorder: Recorder, arm: Arm, trial: Trial, run: str, at: float) -> Iterator[Episode]:
    steps, said = trial.transcript.steps, Conversation()
    if trial.status == "lost" or (trial.status == "finished" and _was_cut_short(steps)):
        return
    starts = [index for index, step in enumerate(steps) if step.kind == "user"]
    by_name = {Path(skill.folder).name: skill for skill in arm.skills.values()} | dict(arm.skills)
    for index, step in enumerate(steps):
        if skill := by_name.get(skill_asked_for(step) or ""):
            end = next((start for start in starts if start > index), len(steps))
            # Another run of the same task on the same text is no new evidence.
            place = digest(skill.version, trial.task, trial.input, trial.repeat, index)
            meta = recorder.describe(skill, "project", "harness")
            episode = recorder.episode(place, meta, at, steps[index:end])
            episode.session = f"{run}/{trial.task}/{trial.repeat}"
            episode.turn, episode.step = sum(start < index for start in starts), index
            episode.task = said.context(recorder.masker, None)
            if episode.trace and end == len(steps) and trial.status in ENDINGS:
                episode.trace.turn_end = ENDINGS[trial.status]
            yield episode
        said.hear(step)


def _was_cut_short(steps: Sequence[Step]) -> bool:
    """As by `skills triggers`, whose trials show a choice and nothing of how it served."""
    return bool(steps) and steps[-1].kind == "tool"


async def _assess(project: Project, records: Records, intake: Intake) -> None:
    due = [
        e for e in records.episodes(state="observed") if e.place and e.judging.status != "invalid"
    ]
    if not due:
        return
    async with Gateway(project.settings) as gateway:
        await gateway.prepare(project.model_for("skills"))
        assessor = Assessor(project, records, gateway)
        await assessor.assess(due)
    after = filter(None, (records.episode(each.id) for each in due))
    verdicts = Counter(str(each.judgement.verdict) for each in after if each.judgement)
    intake.judged, intake.verdicts = verdicts.total(), dict(verdicts)
    intake.tokens, intake.failure = gateway.spent.tokens, assessor.failure
