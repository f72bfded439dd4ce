"""A scratch project, and the ways to drive a helmroom binary in it."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures/released"
# The tests put their own scratch folder in its place.
PLACEHOLDER = "@SCRATCH@"
GIT_CONFIG = "[user]\nname = Tester\nemail = tester@example.invalid\n[init]\ndefaultBranch = main\n"


def wait_until(what: str, holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 20
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError(what)
        time.sleep(0.05)


class Project:
    """It has the layout and the environment of `TestProject` in the tests."""

    def __init__(self, scratch: Path, binary: Path) -> None:
        self.scratch, self.root, self.home = scratch, scratch / "library", scratch / "home"
        for folder in self.home, scratch / "bin":
            folder.mkdir(parents=True)
        shutil.copy(binary, scratch / "bin/helmroom")
        (self.home / ".gitconfig").write_text(GIT_CONFIG)
        self.env = {
            "PATH": f"{scratch / 'bin'}:{os.environ['PATH']}",
            "HOME": str(self.home),
            "TMPDIR": str(self.home),
            "GIT_CONFIG_NOSYSTEM": "1",
            "LANG": "C.UTF-8",
            "TZ": "UTC",
        }
        shutil.copytree(FIXTURES / "start", self.root)
        self.shell("git init -q && git add --all && git commit -qm Start")

    def run(self, line: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            line, shell=True, cwd=self.root, env=self.env, input="", capture_output=True, text=True, check=False
        )

    def shell(self, line: str) -> str:
        """The line must succeed."""
        ran = self.run(line)
        if ran.returncode != 0:
            raise RuntimeError(f"{line}\n{ran.stdout}{ran.stderr}")
        return ran.stdout

    def start(self, *arguments: str) -> subprocess.Popen[str]:
        pipe = subprocess.PIPE
        return subprocess.Popen(
            ["helmroom", *arguments], cwd=self.root, env=self.env, stdin=pipe, stdout=pipe, text=True
        )

    def mcp(self, role: str, method: str, params: object) -> Any:
        client = {"name": "recorder", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        messages: list[dict[str, object]] = [
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": method, "params": params},
        ]
        with self.start("--as", role, "mcp") as server:
            assert server.stdin and server.stdout
            for message in messages:
                print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            return next(reply["result"] for reply in map(json.loads, server.stdout) if reply.get("id") == 2)

    def play(self, scenario: Path) -> list[dict[str, object]]:
        """A line is `$ SHELL`, `mcp ROLE TOOL ARGUMENTS`, or a shell line whose helmroom gets `--json`."""
        lines = scenario.read_text().splitlines()
        return [self.step(line) for line in lines if line and not line.startswith("#")]

    def step(self, line: str) -> dict[str, object]:
        if line.startswith("$ "):
            self.shell(line[2:])
            return {"prepare": line[2:]}
        if line.startswith("mcp "):
            _, role, tool, arguments = line.split(" ", 3)
            call = {"name": tool, "arguments": json.loads(arguments)}
            result = self.mcp(role, "tools/call", call)
            answer = result.get("structuredContent") or result["content"][0]["text"]
            return {"role": role, **call, "is_error": result.get("isError", False), "answer": answer}
        command = line.replace("helmroom ", "helmroom --json ", 1)
        ran = self.run(command)
        answers = [json.loads(answer) for answer in ran.stdout.splitlines()]
        return {"command": command, "status": ran.returncode, "answers": answers, "stderr": ran.stderr}

    @contextmanager
    def control_room(self) -> Iterator[Callable[[str, str], None]]:
        """Gives a function that presses keys, and waits for words on the screen."""
        tmux = f"TMUX_TMPDIR={tempfile.mkdtemp(dir=self.home)} tmux -L pin"

        def press(keys: str, words: str) -> None:
            self.shell(f"{tmux} send-keys {keys}")
            wait_until(words, lambda: words in self.shell(f"{tmux} capture-pane -p"))

        self.shell(f"{tmux} -f /dev/null new-session -d -x 100 -y 30 helmroom")
        try:
            press("", "· main")
            yield press
        except TimeoutError:
            print(self.shell(f"{tmux} capture-pane -p"))
            raise
        finally:
            self.run(f"{tmux} kill-server")

    def write(self, file: Path, text: str) -> None:
        """Writes a file of the recording, which must not name this machine's folders."""
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text.replace(str(self.scratch), PLACEHOLDER))
