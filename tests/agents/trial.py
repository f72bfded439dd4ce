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

from model import CACHED, INPUT, OUTPUT, Mcp, Refuse, Say, Shell, Turn, Write
from pipeline import pipeline
from programs import OWN_FILES, PROGRAMS, install
from team import TIMEOUT_SECONDS, Team, expect, write

REPOSITORY = Path(__file__).resolve().parents[2]
BOARD = """# Task board

PROJECT_STATUS:

### T1 Greet the reader
- Owner: dev
- Status: ready
- Acceptance: hello.txt greets
"""


def start(team: Team, script: Iterator[Turn], **role: object) -> "subprocess.Popen[bytes]":
    """Starts the supervisor on a project with one task and one role."""
    team.model.script_for = lambda _: script
    roles = [{"name": "dev", **team.setups[0].role, **role}]
    team.create_repository({"check": "test -s hello.txt", "recovery": {"max_retries": 0, "backoff": "30m"}, "roles": roles}, {"team/board.md": BOARD})
    argv = [team.binary, "--as", "pm", "run", "--until-idle"]
    with open(team.root.parent / "supervisor.log", "wb") as log:
        return subprocess.Popen(argv, cwd=team.root, env=team.env, stdout=log, stderr=log)


def finish(team: Team, supervisor: "subprocess.Popen[bytes]") -> Any:
    """Returns the record of the one run."""
    try:
        supervisor.wait(TIMEOUT_SECONDS)
    finally:
        supervisor.terminate()
    runs = team.ask("runs")["runs"]
    expect(len(runs) == 1, f"there were {len(runs)} runs")
    return runs[0]


def processes_in(folder: Path) -> list[str]:
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cwd").samefile(folder):
                found.append((process / "cmdline").read_text().replace("\0", " ").strip())
        except OSError:
            pass  # The process has ended, or is another user's.
    return found


def work(team: Team) -> str:
    """Claim, edit, commit and submit, with a limited set of tools."""
    states = []

    def script() -> Iterator[Turn]:
        states.extend(team.states())
        yield Mcp("show", {"id": "T1"})
        yield Write(str(team.agents_folder("T1") / "hello.txt"), "hello")
        yield Shell("git add hello.txt && git commit -m 'Greet the reader'")
        yield Shell("helmroom note T1 -m 'Noted from the shell'")
        yield Mcp("submit", {"id": "T1", "message": "It greets."})
        yield Say("Done.")

    run = finish(team, start(team, script(), tools=["file-read", "file-write", "git"]))
    expect(run["outcome"] == "delivered", f"the run ended as {run['outcome']}: {run['why']}")
    states += team.states()
    expect(states == ["in_progress", "submitted"], f"the task was {states}")
    branch = team.call("git", "-C", team.worktree("T1"), "branch", "--show-current").strip()
    subjects = team.call("git", "log", "--format=%s", branch, "--", "hello.txt")
    expect(subjects == "Greet the reader\n", f"hello.txt was committed as {subjects!r}")
    expect(run["files"] == ["hello.txt"], f"the changed files were {run['files']}")
    story = team.call(team.binary, "report", "T1") + team.call(team.binary, "show", "T1")
    expect("It greets." in story and "Noted from the shell" in story, f"its reports are missing from:\n{story}")
    expect("awaits_verdict" in json.dumps(team.model.requests[1]), "the MCP tool's answer did not reach the model")

    # OpenCode's ACP server reports only the last call of a turn.
    calls = 1 if team.programs == ["acp"] else len(team.model.requests)
    counted = [run["input"], run["output"], run["cache_read"]]
    expect(counted == [INPUT * calls, OUTPUT * calls, CACHED * calls], f"{calls} calls were counted as {counted}")
    return f"submitted, {calls} of {len(team.model.requests)} calls counted"


def stop(team: Team) -> str:
    """A stop in the middle of a command that ignores signals and has left a child in a new session."""
    command = "echo half > half.txt; trap '' TERM INT HUP; setsid sleep 601 & sleep 602"
    supervisor = start(team, iter([Shell(command)]))
    deadline, is_running = time.monotonic() + TIMEOUT_SECONDS, False
    while not is_running and supervisor.poll() is None and time.monotonic() < deadline:
        time.sleep(0.1)
        is_running = {"sleep 601", "sleep 602"} <= set(processes_in(team.agents_folder("T1")))
    started = time.monotonic()
    team.call(team.binary, "stop")
    left, seconds = processes_in(team.agents_folder("T1")), time.monotonic() - started
    run = finish(team, supervisor)
    expect(is_running, f"the command never ran: {run['why']}")
    expect(not left, f"these outlived the stop: {left}")
    expect(run["outcome"] == "stopped", f"the run ended as {run['outcome']}: {run['why']}")
    expect((team.worktree("T1") / "half.txt").read_text() == "half\n", "its uncommitted file is gone")
    return f"no process left after {seconds:.2f} s"


def login(team: Team) -> str:
    """A key that the model's server turns down is no failure of the task."""
    started = time.monotonic()
    run = finish(team, start(team, iter([Refuse(401, "Incorrect API key provided")])))
    expect(run["outcome"] == "shut_out", f"the run ended as {run['outcome']}: {run['why']}")
    expect(team.states() != ["blocked"], "the task was blocked")
    return f"paused after {time.monotonic() - started:.0f} s"


def refused(team: Team, refusal: Refuse) -> Any:
    """Returns what helmroom made of the refusal, which must not have used the task's one try."""
    run = finish(team, start(team, iter([refusal])))
    expect(run["refusal"] is not None, f"the run ended as {run['outcome']}: {run['why']}")
    expect(team.states() != ["blocked"], "the task was blocked")
    return run["refusal"]


def limit(team: Team) -> str:
    """A limit is waited out until the time that its message names, in Beijing's zone."""
    reset = int(time.time()) + 7200
    named = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(reset + 8 * 3600))
    found = refused(team, Refuse(429, f"已达到 5 小时的使用上限。您的限额将在 {named} 重置。"))
    if team.programs == ["codex"] and found["cause"] == "throttle":
        return "backs off, since Codex drops the words of another provider's 429"
    until = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(reset))
    expect(found == {"cause": "limit", "resets_at": until}, f"it was taken for {found}")
    return f"waits until {until}"


def credit(team: Team) -> str:
    """An empty balance pauses the role."""
    found = refused(team, Refuse(402, "Insufficient Balance"))
    expect(found["cause"] == "credit", f"it was taken for {found}")
    return "paused"


def outage(team: Team) -> str:
    """A server that fails is waited for."""
    started, found = time.monotonic(), refused(team, Refuse(503, "no healthy upstream"))
    expect(found["cause"] in ("outage", "throttle"), f"it was taken for {found}")
    return f"backs off after {time.monotonic() - started:.0f} s"


def doctor(team: Team) -> str:
    """`doctor --run` starts the program in its sandbox, and calls no model."""
    team.model.script_for = lambda _: iter([])
    team.create_repository({"check": "true", "roles": [{"name": "dev", **team.setups[0].role}]}, {"team/board.md": BOARD})
    checks = team.ask("--as", "pm", "doctor", "--run")["checks"]
    expect(not team.model.requests, "the model was called")
    return str([check["message"] for check in checks if check["subject"] == "dev"][-1])


def settings(team: Team) -> str:
    """A run leaves the user's settings as they are, and its conversation can be resumed in a sandbox and outside."""
    home, (folder, resume) = Path(team.env["HOME"]), OWN_FILES[team.programs[0]]
    names = ["settings.json", "config.toml", "opencode.json", "hooks.json", "commands/new.md"]
    files = [home / folder / name for name in names] + [home / ".claude.json"]
    before = [file.exists() and file.read_text() for file in files]
    command = f"mkdir -p {home / folder}/commands; echo changed | tee hello.txt {' '.join(map(str, files))}"
    # Claude Code itself refuses a command that names its settings.
    write(team.root, {"overwrite.sh": command})
    run = finish(team, start(team, iter([Shell("sh overwrite.sh"), Say("The word is marmalade.")])))
    expect(run["outcome"] == "delivered", f"the run ended as {run['outcome']}: {run['why']}")
    expect(before == [file.exists() and file.read_text() for file in files], "the user's settings were changed")
    events = (line for log in (team.root / ".git/helmroom/runs").glob("*/*.jsonl") for line in log.read_text().splitlines())
    session = next(json.loads(line)["data"]["id"] for line in events if '"type":"session"' in line)
    team.model.script_for = lambda _: iter([Say("Still here.")])
    sandboxed = [str(team.binary), "--as", "pm", "exec", "dev", "--task", "T1", "--"]
    outside = ["env", "-C", str(team.worktree("T1")), "OPENCODE_DB=helmroom/opencode.db"]
    for place, prefix in {"a sandbox": sandboxed, "the worktree": outside}.items():
        team.model.requests.clear()
        team.call(*prefix, *resume, session)
        expect("marmalade" in json.dumps(team.model.requests), f"the conversation was not resumed in {place}")
    return "unchanged, and resumed twice"


def resume(team: Team) -> str:
    """After a rejection the agent goes on in its conversation. Once that is deleted, it starts anew in the same run."""

    def turn(word: str) -> Iterator[Turn]:
        return iter([Shell(f"echo hello >> hello.txt; echo {word}"), Say("Done.")])

    def rework(reason: str, word: str) -> tuple[Any, str]:
        script = turn(word)
        team.model.script_for = lambda _: script
        team.model.requests.clear()
        team.call(team.binary, "--as", "pm", "reject", "T1", "-m", reason)
        team.call(team.binary, "--as", "pm", "run", "--until-idle")
        run, sent = team.ask("runs")["runs"][-1], json.dumps(team.model.requests[:1])
        expect(run["outcome"] == "delivered", f"the run ended as {run['outcome']}: {run['why']}")
        expect(reason in sent and sent.count("## Your role") == 1, "the model lacks the reason, or one whole brief")
        calls = 1 if team.programs == ["acp"] else len(team.model.requests)
        counted = [run["input"], run["output"], run["cache_read"]]
        expect(counted == [INPUT * calls, OUTPUT * calls, CACHED * calls], f"{calls} calls were counted as {counted}")
        return run, sent

    first, whole = finish(team, start(team, turn("marmalade"))), team.call(team.binary, "runs", "--brief")
    run, sent = rework("Greet twice", "quince")
    expect(run["resumed"] and "marmalade" in sent, "the conversation was not resumed")
    expect(run["cost"] is None or abs(run["cost"] - first["cost"]) < 1e-6, f"{first['cost']} became {run['cost']}")
    sizes = f"{len(team.call(team.binary, 'runs', '--brief'))} of {len(whole)} characters"
    for kept in ["projects", "sessions", "tmp", "helmroom"]:
        for folder in [".claude", ".codex", ".qwen", ".gemini", ".local/share/opencode"]:
            shutil.rmtree(team.agents_home / folder / kept, ignore_errors=True)
    anew, sent = rework("Greet thrice", "damson")
    expect(not anew["resumed"] and "marmalade" not in sent, "a deleted conversation was resumed")
    expect(len(team.ask("runs")["runs"]) == 3, "starting anew took a run of its own")
    return f"resumed with {sizes}, counted {run['tokens']} tokens and ${run['cost']}, then started anew"


TRIALS = {trial.__name__: trial for trial in [work, stop, login, limit, credit, outage, doctor, settings, resume, pipeline]}


def run_trials(options: argparse.Namespace) -> int:
    folder, failures = Path(tempfile.mkdtemp(prefix="helmroom-trial-")), 0
    for trial in options.trial or TRIALS:
        alone = [[program] for program in options.program or PROGRAMS]
        for programs in [options.program or ["claude", "codex"]] if trial == "pipeline" else alone:
            names = "+".join(programs)
            try:
                verdict = "ok    " + TRIALS[trial](Team(folder / f"{names}-{trial}", programs, options))
            except (AssertionError, OSError, subprocess.SubprocessError) as error:
                failures += 1
                verdict = f"FAIL  {error}"
            print(f"{trial:8} {names:12} {verdict}", flush=True)
    if failures:
        print(f"The repositories are kept in {folder}; `helmroom runs` in one shows what its agent did.")
    else:
        shutil.rmtree(folder)
    return 1 if failures else 0


def isolate() -> None:
    """Starts the running script again, cut off from the network and from the caller's variables."""
    loopback = ["sh", "-c", 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"', "sh"]
    if os.geteuid() != 0:
        # The script is root in its namespace only for long enough to bring loopback up.
        loopback = ["--map-root-user", *loopback, "unshare", f"--map-user={os.geteuid()}", f"--map-group={os.getegid()}"]
    again = ["env", "-i", sys.executable, sys.argv[0], "--isolated", *sys.argv[1:]]
    os.execvp("unshare", ["unshare", "--net", *loopback, *again])


def main() -> int:
    def path(text: str) -> Path:
        return Path(text).resolve()

    def sandbox(text: str) -> Any:
        return json.loads(text) if text.startswith("{") else text

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", action="append", choices=PROGRAMS, help="default: all, or two for the pipeline")
    parser.add_argument("--trial", action="append", choices=TRIALS, help="default: all")
    parser.add_argument("--sandbox", type=sandbox, default="bwrap", help="as in helmroom.yaml, a table as JSON")
    parser.add_argument("--over-ssh", action="store_true", help="run the agents through a real sshd, which needs root")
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
