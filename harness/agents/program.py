"""What the agents that run the user's own code, `command` and `python`, have in common."""

import os
import shutil
from pathlib import Path

from harness.agents.agent import Agent
from harness.config.harness import HARNESS_FILE
from harness.digest import digest
from harness.errors import UserError
from harness.sandbox.box import Box
from harness.sandbox.toolchains import installation_of

HARNESS_MOUNT, GIVEN_MOUNT = "/trial/harness", "/trial/given"
PROMPT_FILE = "prompt.txt"


class ProgramAgent(Agent):
    async def start(self) -> None:
        self.given = self.sandbox.new_folder()
        """Files that all its trials read."""
        (self.given / PROMPT_FILE).write_bytes(self.arm.system.encode(errors="replace"))
        (self.given / PROMPT_FILE).chmod(0o444)
        self.mounts = {HARNESS_MOUNT: self.arm.folder, GIVEN_MOUNT: self.given}
        self.readable: list[Path] = []
        self._version = ""
        if model := self.arm.settings.agent.model:
            await self.gateway.prepare(model)

    def environment(self, box: Box) -> dict[str, str]:
        env = {
            "HARNESS_DIR": box.path_of(self.arm.folder, HARNESS_MOUNT),
            "HARNESS_PROMPT_FILE": f"{box.path_of(self.given, GIVEN_MOUNT)}/{PROMPT_FILE}",
        }
        if model := self.arm.settings.agent.model:
            env["HARNESS_MODEL"] = model
        return env

    def find_installed(self, name: str, key: str) -> str:
        """A program on PATH or at a path from the project's folder, made readable for trials."""
        path = str(self.sandbox.root / os.path.expanduser(name)) if "/" in name else name  # noqa: PTH111
        place = f"{HARNESS_FILE} of {self.arm.name}: `{key}` names {name}"
        if not (found := shutil.which(path, path=self.sandbox.env["PATH"])):
            where = f"at {path}" if "/" in name else "on PATH"
            raise UserError(
                f"{place}, but there is no such program {where}. Install it, or fix it."
            )
        program = Path(os.path.normpath(found))
        if self.sandbox.confined:
            self.readable = self.sandbox.view.harmless(installation_of(program))
            layout = self.sandbox.view.layout(self.readable)
            if not (layout.shows(program) and layout.shows(program.resolve())):
                raise UserError(
                    f"{place}, which the sandbox hides. Commit it and write {{harness}}/<path>, "
                    "or install it outside the repository in a folder on PATH."
                )
        packages = program.parent.parent.glob("lib/python3*/site-packages/*.dist-info")
        self._version = digest(program, program.stat().st_mtime_ns, sorted(packages))
        return str(program)

    def version(self) -> str:
        """Changes when the program is upgraded, or a package in its virtual environment."""
        return self._version
