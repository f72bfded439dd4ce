#!/usr/bin/env python3
"""Records what a released helmroom stores and answers, in tests/fixtures/released/VERSION.

Run it in a checkout of that release, with its binary as the argument. It needs git and tmux.
"""

import argparse
import json
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

sys.dont_write_bytecode = True

import interface

from project import FIXTURES, Project, wait_until

HERE = Path(__file__).resolve().parent


def leave_work_unfinished(project: Project) -> None:
    """Adds the state that the tests go on from."""
    project.shell("helmroom --as pm release T6 T7 && helmroom --as pm run --until-idle")
    with project.control_room() as press:
        press("/ T7 Enter", "T7")
        press("v", "The work of T7")
        press("c 'Name the field' Enter", "Name the field")
        press("r 'Too slow' Enter", "Rejected T7")
    project.shell("helmroom --as pm run --until-idle")
    with project.control_room() as press:
        press("/ T7 Enter", "T7")
        press("v", "The work of T7")
        press("c 'Sort by title' Enter", "Sort by title")
        press("G c 'This line is half'", "This line is half")
        drafts = project.root / ".git/helmroom/drafts/drafts.json"
        wait_until("the draft is saved", lambda: "This line is half" in drafts.read_text())
    project.shell("helmroom --as pm approve T6 && helmroom --as pm release T8 && echo hang > ~/T8")

    # A supervisor that is killed leaves an open run, and a file that nobody has committed.
    with project.start("--as", "pm", "run") as supervisor:
        try:
            wait_until("the agent works", (project.scratch / "library.worktrees/T8/web/unfinished.txt").exists)
        finally:
            supervisor.kill()
    live = project.root / ".git/helmroom/live"
    wait_until("the run's processes end", lambda: not any(live.iterdir()))

    project.shell("helmroom --as pm stop web && helmroom commit --wait")
    project.shell("helmroom --as pm tell web 'Keep the filter in the address'")
    project.shell("helmroom --as integrator convention T3 -m 'Sort every list'")
    project.shell("helmroom --as pm assign T5 lead")
    project.shell("touch .git/index.lock && helmroom --as pm block T4 -m 'Ask the library' && rm .git/index.lock")


def store(project: Project, folder: Path) -> None:
    """Keeps the commits as a bundle, which keeps their IDs, and all else as plain files."""
    git = project.root / ".git"
    assert str(project.scratch) not in project.shell("git log --all --patch")
    folder.mkdir()
    project.shell(f"git bundle create --quiet {shlex.quote(str(folder / 'history.bundle'))} --all")
    # These are copies of git's index, which each commit and merge makes anew.
    for file in git.glob("helmroom/*/*index*"):
        file.unlink()

    files = [git / "helmroom-has-ledger", *git.glob("helmroom/**/*")]
    for name in "HEAD", "commondir", "gitdir", "helmroom-*":
        files += git.glob(f"worktrees/*/{name}")
    for file in filter(Path.is_file, files):
        project.write(folder / "git" / file.relative_to(git), file.read_text())

    for checkout in [project.root, *project.scratch.glob("library.worktrees/*")]:
        for name in project.shell(f"git -C {checkout} ls-files --modified --others").splitlines():
            file = checkout / name
            project.write(folder / "uncommitted" / file.relative_to(project.scratch), file.read_text())


def record(binary: Path, scratch: Path) -> None:
    stored, served, listed = (Project(scratch / name, binary) for name in ("stored", "served", "listed"))
    folder = FIXTURES / stored.shell("helmroom --version").split()[1]
    shutil.rmtree(folder, ignore_errors=True)

    def write_lines(project: Project, name: str, values: Iterable[object]) -> None:
        project.write(folder / name, "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values))

    write_lines(stored, "answers/commands.jsonl", stored.play(HERE / "commands.txt"))
    write_lines(served, "answers/tools.jsonl", served.play(HERE / "tools.txt"))
    leave_work_unfinished(stored)
    store(stored, folder / "project")
    write_lines(stored, "answers/readings.jsonl", stored.play(HERE / "readings.txt"))

    lines = [line for line in interface.command_lines(listed) if line]
    for line in lines:
        listed.shell(f"helmroom {line} --help")
    write_lines(listed, "interface/commands.jsonl", lines)
    write_lines(listed, "interface/tools.jsonl", interface.tools(listed))
    write_lines(listed, "interface/keys.jsonl", interface.keys())
    write_lines(listed, "interface/settings.jsonl", interface.settings(listed))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        record(parser.parse_args().binary, Path(temporary).resolve())
