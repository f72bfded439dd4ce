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
from terminals import COMMANDS, Terminals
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
    team.create_repository({"roles": [{"name": "dev", "owns": ["src/"]}]}, {"team/board.md": BOARD})
    terminals = Terminals(team)
    try:
        for program in options.open:
            terminals.open(program, shlex.join(COMMANDS[program]))
        print(f"tmux -L {terminals.name} attach\nThe script is {folder}/script. Ctrl-C ends it all.", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            signal.pause()
    finally:
        terminals.close()


def main() -> int:
    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--open", action="append", choices=COMMANDS, help="a program to leave open")
    parser.add_argument("--helmroom", type=path, default=REPOSITORY / "target/debug/helmroom", help="the binary")
    parser.add_argument("--programs", type=path, default=REPOSITORY / "target/agents", help="where to install")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    parser.set_defaults(sandbox="none")
    options = parser.parse_args()
    if not options.isolated:
        install(options.programs)
        isolate()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = Path(tempfile.mkdtemp(prefix="helmroom-trial-"))
    leave_open(folder, options)
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
