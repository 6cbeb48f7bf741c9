"""The `command` agent: any program, with the input on stdin and the output on stdout."""

import json
import posixpath
from pathlib import Path

from harness.agents.agent import Attempt
from harness.agents.program import GIVEN_MOUNT, ProgramAgent
from harness.changes.tree import is_within
from harness.errors import AgentFailed
from harness.sandbox.box import Box
from harness.transcripts.transcript import Step

MESSAGES_FILE = "messages.json"
MESSAGES_MOUNT = f"/trial/{MESSAGES_FILE}"


class CommandAgent(ProgramAgent):
    async def start(self) -> None:
        await super().start()
        program, *arguments = self.arm.settings.agent.run or []
        self._name = program
        if "/" in program and posixpath.normpath(program) in self.arm.files:
            program = f"{{harness}}/{program}"
        elif self._is_installed(program):
            program = self.find_installed(program, "run")
        self._argv = [program, *arguments]
        (self.given / MESSAGES_FILE).write_text("[]")

    def _is_installed(self, program: str) -> bool:
        """Any other program is one of the arm's files, or must come with the workspace."""
        if "{harness}" in program:
            return False
        is_relative = "/" in program and not program.startswith(("/", "~"))
        return not is_relative or (self.sandbox.root / program).exists()

    async def run(self, attempt: Attempt) -> str:
        """Each turn runs the program anew, in the same workspace and home."""
        task, box, steps = attempt.task, attempt.box, attempt.transcript.steps
        assert box
        env = self.environment(box)
        argv = [word.replace("{harness}", env["HARNESS_DIR"]) for word in self._argv]
        messages = [dict(message) for message in task.messages]
        async with self.gateway.admit(attempt.meter, self.arm.settings.agent.model) as access:
            for text in (task.input, *task.turns):
                steps.append(Step(kind="user", text=text))
                env["HARNESS_MESSAGES_FILE"], history = self._history(messages, box)
                done = await box.run(
                    argv,
                    stdin=text,
                    env={**access.env, **env},
                    mounts={**self.mounts, **history},
                    readable=self.readable,
                    network=task.suite.agent_network,
                    gateway=(access.port, access.socket),
                )
                for file in history.values():
                    file.unlink(missing_ok=True)  # An empty box is removed much sooner.
                if done.code:
                    raise AgentFailed(done.failure(self._name) + self._hint(done.stderr))
                output = done.stdout.rstrip("\r\n")
                steps.append(Step(kind="assistant", text=output))
                messages.append({"role": "user", "content": text})
                messages.append({"role": "assistant", "content": output})
        return output

    def _hint(self, stderr: str) -> str:
        """For a script that was named as if the working folder were the project's."""
        for word in self._argv[1:]:
            path = posixpath.normpath(word)
            laid = is_within(path, self.arm.settings.files)
            if path in self.arm.files and not laid and word in stderr:
                return f' It starts in the workspace, so in `run` write "{{harness}}/{path}".'
        return ""

    def _history(self, messages: list[dict[str, str]], box: Box) -> tuple[str, dict[str, Path]]:
        """Where the program finds the earlier messages, and the mount that this takes."""
        if not messages and self.sandbox.confined:  # only then is the shared file read-only
            return f"{GIVEN_MOUNT}/{MESSAGES_FILE}", {}
        (file := box.folder / MESSAGES_FILE).write_text(json.dumps(messages))
        return box.path_of(file, MESSAGES_MOUNT), {MESSAGES_MOUNT: file}
