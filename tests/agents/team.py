"""A scratch repository whose roles are played by real agent programs."""

import argparse
import json
import shutil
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
        self.agents_home = home
        self.place = {"runs_on": self.start_host(folder / "host")} if options.over_ssh else {}

    def start_host(self, folder: Path) -> dict[str, str]:
        """Makes `ssh` reach a real sshd, which has the programs' logins in place of this side. Returns its `runs_on`."""
        own_home, far_home = self.env["HOME"], folder / "home"
        shutil.copytree(own_home, far_home)
        Path("/run/sshd").mkdir(exist_ok=True)
        for key in ["host_key", "key"]:
            subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key], check=True)
        variables = " ".join(f"{name}={value}" for name, value in (self.env | {"HOME": str(far_home)}).items())
        server = f"HostKey {folder}/host_key\nAuthorizedKeysFile {folder}/key.pub\nStrictModes no\nUsePAM no\nPermitUserRC no\nSetEnv {variables}\n"
        client = f"ProxyCommand /usr/sbin/sshd -i -f {folder}/server\nIdentityFile {folder}/key\nUserKnownHostsFile {folder}/known\nStrictHostKeyChecking accept-new\n"
        write(folder, {"server": server, "client": client, "bin/ssh": f'#!/bin/sh\nexec /usr/bin/ssh -F {folder}/client "$@"\n'})
        (folder / "bin/ssh").chmod(0o755)
        self.env = {"PATH": f"{folder}/bin:/usr/bin:/bin", "HOME": own_home, "LANG": "C.UTF-8"}
        self.agents_home = far_home
        return {"ssh": "host", "helmroom": str(self.binary)}

    def create_repository(self, config: Mapping[str, object], files: dict[str, str]) -> None:
        write(self.root, files | {"helmroom.yaml": json.dumps({**config, **self.place, "sandbox": self.sandbox}, indent=2)})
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

    def agents_folder(self, task: str) -> Path:
        """Returns where the task's agent works, which over a link is the worktree's mirror."""
        return next(self.agents_home.glob(f".local/share/helmroom/links/*/worktrees/{task}"), self.worktree(task))


def write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
