"""A scratch repository whose roles are played by real agent programs."""

import argparse
import json
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from model import Model
from programs import PROGRAMS

TIMEOUT_SECONDS = 180


def expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)


class Team:
    def __init__(self, folder: Path, programs: list[str], options: argparse.Namespace) -> None:
        self.programs, self.model, self.root = programs, Model(), folder / "shop 书店"
        self.binary, self.sandbox, home = options.helmroom, options.sandbox, folder / "home"
        self.setups = [PROGRAMS[program](self.model.url) for program in programs]
        self.env = {"PATH": f"{options.programs}/bin:/usr/bin:/bin", "HOME": str(home), "LANG": "C.UTF-8"}
        write(home, {".gitconfig": "[user]\nname = Trial\nemail = trial@example.invalid\n"})
        for setup in self.setups:
            self.env |= setup.variables
            write(home, setup.files)

    def create_repository(self, config: Mapping[str, object], files: dict[str, str]) -> None:
        write(self.root, files | {"helmroom.yaml": json.dumps({**config, "sandbox": self.sandbox}, indent=2)})
        self.call("sh", "-c", "git init -qb main && git add . && git commit -qm Start")

    def call(self, *argv: str | Path, status: int = 0, patience: int = TIMEOUT_SECONDS) -> str:
        done = subprocess.run(argv, check=False, cwd=self.root, env=self.env, input="", capture_output=True, text=True, timeout=patience)
        expect(done.returncode == status, f"{argv} ended with {done.returncode}: {done.stderr}")
        return done.stdout

    def ask(self, *arguments: str) -> Any:
        return json.loads(self.call(self.binary, "--json", *arguments))

    def states(self) -> list[str]:
        return [task["state"] for task in self.ask("list")["tasks"]]

    def worktree(self, task: str) -> Path:
        return self.root.with_name(f"{self.root.name}.worktrees") / task


def write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
