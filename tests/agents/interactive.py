#!/usr/bin/env python3
"""Runs the real agent programs in their interactive modes, in tmux, against a scripted model.

They are installed and cut off as in trial.py. `--open` leaves programs open for a look by hand. The model then
plays the lines that are added to the file `script`: `shell COMMAND`, `ask COMMAND` (which needs Codex's
permission too), `write PATH`, `say TEXT` or `wait SECONDS`.
"""

import argparse
import contextlib
import json
import shlex
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

sys.dont_write_bytecode = True

from model import Json, Say, Shell, Turn, Write
from programs import install
from team import Team
from terminal_trials import DEV, TRIALS
from terminals import ARGUMENTS, Terminals
from trial import BOARD, REPOSITORY, isolate


def play_file(folder: Path, request: Json) -> Iterator[Turn]:
    """Yields the first turn in the file `script`, and takes it out."""
    with open(folder / "requests.jsonl", "a") as log:
        print(json.dumps(request, ensure_ascii=False), file=log)
    script = folder / "script"
    while lines := script.read_text().splitlines(keepends=True):
        script.write_text("".join(lines[1:]))
        kind, _, rest = lines[0].strip().partition(" ")
        match kind:
            case "wait":
                time.sleep(float(rest))
            case "shell" | "ask":
                yield Shell(rest, leaves_sandbox=kind == "ask")
            case "write":
                yield Write(rest, "written")
            case _:
                yield Say(rest)


def leave_open(folder: Path, options: argparse.Namespace) -> None:
    team = Team(folder, options.open, options)
    (folder / "script").touch()
    team.model.script_for = lambda request: play_file(folder, request)
    team.create_repository({"roles": [DEV]}, {"team/board.md": BOARD})
    terminals = Terminals(team)
    try:
        for program in options.open:
            terminals.open(program, shlex.join([program, *ARGUMENTS[program]]))
        print(f"tmux -L {terminals.name} attach\nThe script is {folder}/script. Ctrl-C ends it all.", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            signal.pause()
    finally:
        terminals.close()


def run_trials(folder: Path, options: argparse.Namespace) -> int:
    """Returns the number of failures."""
    failures = 0
    for trial in options.trial or TRIALS:
        alone = [[program] for program in options.program or ARGUMENTS]
        for programs in [["claude", "codex"]] if trial == "team_sample" else alone:
            names = "+".join(programs)
            terminals = Terminals(Team(folder / f"{names}-{trial}", programs, options))
            try:
                verdict = "ok    " + TRIALS[trial](terminals)
            except (AssertionError, OSError) as error:
                failures += 1
                verdict = f"FAIL  {error}"
            finally:
                terminals.close()
            print(f"{trial:11} {names:12} {verdict}", flush=True)
    return failures


def main() -> int:
    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", action="append", choices=ARGUMENTS, help="default: all")
    parser.add_argument("--trial", action="append", choices=TRIALS, help="default: all")
    parser.add_argument("--open", action="append", choices=ARGUMENTS, help="a program to leave open")
    parser.add_argument("--helmroom", type=path, default=REPOSITORY / "target/debug/helmroom", help="the binary")
    parser.add_argument("--programs", type=path, default=REPOSITORY / "target/agents", help="where to install")
    parser.set_defaults(over_ssh=False)
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    parser.set_defaults(sandbox="none")
    options = parser.parse_args()
    if not options.isolated:
        install(options.programs)
        isolate()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = Path(tempfile.mkdtemp(prefix="helmroom-trial-"))
    if options.open:
        leave_open(folder, options)
    elif run_trials(folder, options):
        print(f"The repositories and the last screens are kept in {folder}.")
        return 1
    # A program that is still ending may write there once more.
    shutil.rmtree(folder, ignore_errors=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
