"""A tmux server of the trial's own, in which the real programs run in their interactive modes."""

import json
import os
import shlex
import time
from collections.abc import Callable
from pathlib import Path

from programs import KEY
from team import TIMEOUT_SECONDS, Team, write

# Left to themselves, Claude Code and Qwen Code ask a model for permission in place of the user.
ARGUMENTS = {
    "claude": [],
    "codex": [],
    "gemini": ["--model", "gemini-2.5-pro"],
    "qwen": ["--model", "qwen3-coder-plus", "--approval-mode", "default"],
}


def skip_onboarding(team: Team) -> None:
    """Writes what each program stores once its user has been welcomed and has trusted the repository."""
    home, root = Path(team.env["HOME"]), str(team.root)
    claude = {
        "hasCompletedOnboarding": True,
        "hasSeenAutoDefaultNudge": True,
        "hasResetAutoModeOptInForDefaultOffer": True,
        "theme": "dark",
        "customApiKeyResponses": {"approved": [KEY], "rejected": []},
        "projects": {root: {"hasTrustDialogAccepted": True}},
    }
    trusted = json.dumps({root: "TRUST_FOLDER"})
    write(home, {".claude.json": json.dumps(claude), ".gemini/trustedFolders.json": trusted})
    write(home, {".claude/settings.json": json.dumps({"permissions": {"defaultMode": "default"}})})
    if "qwen" in team.programs:
        # Its suggestions and its memory would take turns from the script.
        file = home / ".qwen/settings.json"
        memory = {"enableManagedAutoMemory": False, "enableManagedAutoDream": False, "enableAutoSkill": False}
        quiet = {"ui": {"enableFollowupSuggestions": False}, "general": {"enableAutoUpdate": False}, "memory": memory}
        file.write_text(json.dumps(json.loads(file.read_text()) | quiet))
    if "codex" in team.programs:
        config = home / ".codex/config.toml"
        trust = f'\n[projects.{json.dumps(root, ensure_ascii=False)}]\ntrust_level = "trusted"\n'
        config.write_text(f"check_for_update_on_startup = false\n{config.read_text()}{trust}")


def wait_for(what: str, holds: Callable[[], object], seconds: float = TIMEOUT_SECONDS / 3) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            raise AssertionError(f"this never happened: {what}")
        time.sleep(0.2)


class Terminals:
    def __init__(self, team: Team) -> None:
        self.team, self.name = team, f"helmroom-trial-{os.getpid()}-{team.model.server_port}"
        team.env |= {"PATH": f"{team.binary.parent}:{team.env['PATH']}", "SHELL": "/bin/bash"}
        # Codex runs its commands in a login shell.
        write(Path(team.env["HOME"]), {".profile": f"PATH={shlex.quote(team.env['PATH'])}\n"})
        skip_onboarding(team)
        team.root.mkdir(parents=True, exist_ok=True)
        self.tmux("-f", "/dev/null", "new-session", "-d", "-x", "120", "-y", "36")

    def tmux(self, *arguments: str) -> str:
        return self.team.call("tmux", "-u", "-L", self.name, *arguments)

    def open(self, name: str, line: str) -> None:
        """Types the line into the shell of a new window, which the other methods then know by its name."""
        self.tmux("new-window", "-d", "-n", name, "bash --norc")
        self.enter(name, line)

    def screen(self, name: str) -> str:
        return self.tmux("capture-pane", "-p", "-t", name)

    def wait_to_see(self, name: str, text: str) -> None:
        wait_for(f"{name} shows {text!r}", lambda: text in self.screen(name))

    def press(self, name: str, *keys: str) -> None:
        self.tmux("send-keys", "-t", name, *keys)

    def enter(self, name: str, line: str) -> None:
        self.press(name, "-l", line)
        # Codex takes an Enter that follows other keys at once for a part of a paste.
        time.sleep(0.5)
        self.press(name, "Enter")

    def close(self) -> None:
        """Keeps each window's screen beside the repository."""
        for name in self.tmux("list-windows", "-F", "#{window_name}").split():
            write(self.team.root.parent, {f"{name}.screen": self.screen(name)})
        self.tmux("kill-server")
