#!/usr/bin/env python3
"""Runs the real agent programs under helmroom's supervisor, against a scripted model.

They are installed with npm, and then run in a network namespace that has only loopback, with an
empty environment, a home folder of their own and a dummy key. Needs Linux, Python 3.10, Node 22,
git, bubblewrap, `unshare` and `ip`.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

sys.dont_write_bytecode = True

from model import CACHED, INPUT, OUTPUT, Mcp, Model, Refuse, Say, Shell, Turn, Write
from programs import PROGRAMS, install

REPOSITORY = Path(__file__).resolve().parents[2]
PATIENCE = 180
BOARD = """# Task board

PROJECT_STATUS:

### T1 Greet the reader
- Owner: dev
- Status: ready
- Acceptance: hello.txt greets
"""


class Team:
    """A repository with one task, and one role that a real program plays."""

    def __init__(self, folder: Path, program: str, options: argparse.Namespace) -> None:
        self.program, self.model, self.root = program, Model(), folder / "shop 书店"
        setup, home = PROGRAMS[program](self.model.url), folder / "home"
        self.binary, self.role = options.helmroom, {"name": "dev", **setup.role}
        self.sandbox = options.sandbox
        self.env = {"PATH": f"{options.programs}/bin:/usr/bin:/bin", "HOME": str(home), "LANG": "C.UTF-8"}
        self.env |= setup.variables
        identity = "[user]\nname = Trial\nemail = trial@example.invalid\n"
        files = {home / path: text for path, text in (setup.files | {".gitconfig": identity}).items()}
        for path, text in (files | {self.root / "team/board.md": BOARD}).items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    def call(self, *argv: str | Path) -> str:
        done = subprocess.run(argv, cwd=self.root, env=self.env, capture_output=True, text=True, timeout=PATIENCE)
        expect(done.returncode == 0, f"{argv} ended with {done.returncode}: {done.stderr}")
        return done.stdout

    def ask(self, *arguments: str) -> Any:
        return json.loads(self.call(self.binary, "--json", *arguments))

    def start(self, script: Iterator[Turn], **role: object) -> "subprocess.Popen[bytes]":
        self.model.script = script
        config = {
            "sandbox": self.sandbox,
            "check": "test -s hello.txt",
            "recovery": {"max_retries": 0},
            "roles": [self.role | role],
        }
        (self.root / "helmroom.yaml").write_text(json.dumps(config, indent=2))
        self.call("sh", "-c", "git init -qb main && git add . && git commit -qm Start")
        argv = [self.binary, "--as", "pm", "run", "--until-idle"]
        with open(self.root.parent / "supervisor.log", "wb") as log:
            return subprocess.Popen(argv, cwd=self.root, env=self.env, stdout=log, stderr=log)

    def finish(self, supervisor: "subprocess.Popen[bytes]") -> Any:
        """Returns the record of the one run."""
        try:
            supervisor.wait(PATIENCE)
        finally:
            supervisor.terminate()
        runs = self.ask("runs")["runs"]
        expect(len(runs) == 1, f"there were {len(runs)} runs")
        return runs[0]

    def worktree(self) -> Path:
        lines = self.call("git", "worktree", "list", "--porcelain", "-z").split("\0")
        return Path([line for line in lines if line.startswith("worktree ")][-1].removeprefix("worktree "))

    def state(self) -> str:
        return str(self.ask("list")["tasks"][0]["state"])


def expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)


def processes_in(folder: Path) -> list[str]:
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cwd").samefile(folder):
                found.append((process / "cmdline").read_text().replace("\0", " ").strip())
        except OSError:
            pass  # It has ended, or is another user's.
    return found


def work(team: Team) -> str:
    """Claim, edit, commit and submit, with a limited set of tools."""
    states = []

    def script() -> Iterator[Turn]:
        states.append(team.state())
        yield Mcp("show", {"id": "T1"})
        yield Write(str(team.worktree() / "hello.txt"), "hello")
        yield Shell("git add hello.txt && git commit -m 'Greet the reader'")
        yield Shell("helmroom note T1 -m 'Noted from the shell'")
        yield Mcp("submit", {"id": "T1", "message": "It greets."})
        yield Say("Done.")

    run = team.finish(team.start(script(), tools=["file-read", "file-write", "git"]))
    expect(run["outcome"] == "delivered", f"the run ended as {run['outcome']}: {run['why']}")
    expect(states + [team.state()] == ["in_progress", "submitted"], f"the task was {states}, then {team.state()}")
    branch = team.call("git", "-C", team.worktree(), "branch", "--show-current").strip()
    subjects = team.call("git", "log", "--format=%s", branch, "--", "hello.txt")
    expect(subjects == "Greet the reader\n", f"hello.txt was committed as {subjects!r}")
    expect(run["files"] == ["hello.txt"], f"the changed files were {run['files']}")
    story = team.call(team.binary, "report", "T1") + team.call(team.binary, "show", "T1")
    expect("It greets." in story and "Noted from the shell" in story, f"its reports are missing from:\n{story}")
    expect("awaits_verdict" in json.dumps(team.model.requests[1]), "the MCP tool's answer did not reach the model")

    # OpenCode's ACP server reports only the last call of a turn.
    calls = 1 if team.program == "acp" else len(team.model.requests)
    counted = [run["input"], run["output"], run["cache_read"]]
    expect(counted == [INPUT * calls, OUTPUT * calls, CACHED * calls], f"{calls} calls were counted as {counted}")
    return f"submitted, {calls} of {len(team.model.requests)} calls counted"


def stop(team: Team) -> str:
    """A stop in the middle of a command that ignores signals and has left a child in a new session."""
    command = "echo half > half.txt; trap '' TERM INT HUP; setsid sleep 601 & sleep 602"
    supervisor = team.start(iter([Shell(command)]))
    deadline, is_running = time.monotonic() + PATIENCE, False
    while not is_running and supervisor.poll() is None and time.monotonic() < deadline:
        time.sleep(0.1)
        is_running = {"sleep 601", "sleep 602"} <= set(processes_in(team.worktree()))
    worktree, started = team.worktree(), time.monotonic()
    team.call(team.binary, "stop")
    left, seconds = processes_in(worktree), time.monotonic() - started
    run = team.finish(supervisor)
    expect(is_running, f"the command never ran: {run['why']}")
    expect(not left, f"these outlived the stop: {left}")
    expect(run["outcome"] == "stopped", f"the run ended as {run['outcome']}: {run['why']}")
    expect((worktree / "half.txt").read_text() == "half\n", "its uncommitted file is gone")
    return f"no process left after {seconds:.2f} s"


def login(team: Team) -> str:
    """A key that the model's server turns down is no failure of the task."""
    started = time.monotonic()
    run = team.finish(team.start(iter([Refuse(401, "Incorrect API key provided")])))
    expect(run["outcome"] == "shut_out", f"the run ended as {run['outcome']}: {run['why']}")
    expect(team.state() != "blocked", "the task was blocked")
    return f"paused after {time.monotonic() - started:.0f} s"


TRIALS = {trial.__name__: trial for trial in [work, stop, login]}


def run_trials(options: argparse.Namespace) -> int:
    folder, failures = Path(tempfile.mkdtemp(prefix="helmroom-trial-")), 0
    for program in options.program or PROGRAMS:
        for trial in options.trial or TRIALS:
            try:
                verdict = "ok    " + TRIALS[trial](Team(folder / f"{program}-{trial}", program, options))
            except (AssertionError, OSError, subprocess.SubprocessError) as error:
                failures += 1
                verdict = f"FAIL  {error}"
            print(f"{program:9} {trial:6} {verdict}", flush=True)
    if failures:
        print(f"The repositories are kept in {folder}; `helmroom runs` in one shows what its agent did.")
    else:
        shutil.rmtree(folder)
    return 1 if failures else 0


def isolate() -> None:
    """Starts this script again, cut off from the network and from the caller's variables."""
    loopback = ["sh", "-c", 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"', "sh"]
    if os.geteuid() != 0:
        # Root just for long enough to bring loopback up.
        loopback = ["--map-root-user", *loopback, "unshare", f"--map-user={os.geteuid()}", f"--map-group={os.getegid()}"]
    again = ["env", "-i", sys.executable, __file__, "--isolated", *sys.argv[1:]]
    os.execvp("unshare", ["unshare", "--net", *loopback, *again])


def main() -> int:
    def path(text: str) -> Path:
        return Path(text).resolve()

    def sandbox(text: str) -> Any:
        return json.loads(text) if text.startswith("{") else text

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", action="append", choices=PROGRAMS, help="default: all")
    parser.add_argument("--trial", action="append", choices=TRIALS, help="default: all")
    parser.add_argument("--sandbox", type=sandbox, default="bwrap", help="as in helmroom.yaml, a table as JSON")
    parser.add_argument("--helmroom", type=path, default=REPOSITORY / "target/debug/helmroom", help="the binary")
    parser.add_argument("--programs", type=path, default=REPOSITORY / "target/agents", help="where to install")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.helmroom.exists():
        parser.error(f"{options.helmroom} is missing: run `cargo build` first")
    if not options.isolated:
        install(options.programs)
        isolate()
    return run_trials(options)


if __name__ == "__main__":
    sys.exit(main())
