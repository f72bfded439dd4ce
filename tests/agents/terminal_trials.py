"""What is asked of the real programs in their interactive modes."""

import json
import shlex
import time
from collections.abc import Iterator
from pathlib import Path

from model import Json, Say, Shell, Turn, Write
from team import expect, write
from terminals import ARGUMENTS, Terminals, wait_for
from trial import BOARD, REPOSITORY, processes_in

DEV = {"name": "dev", "owns": ["src/"]}
PANE_TITLES = {"working": "● {}", "waiting": "{} · 等你处理", "idle": "{} · 空闲", "stopped": "{} · 已停止"}
END = Say("Done.")


class Agent:
    """One role's program, in the window of that name, and the model's side of its conversation."""

    def __init__(self, terminals: Terminals, role: str, program: str) -> None:
        self.terminals, self.team, self.role, self.program = terminals, terminals.team, role, program
        self.turns: list[Turn] = []
        self.requests: list[str] = []

    def answer(self, request: Json) -> Iterator[Turn]:
        self.requests.append(json.dumps(request, ensure_ascii=False))
        yield self.turns.pop(0) if self.turns else Say("Resting.")

    def open(self, line: str) -> None:
        self.terminals.open(self.role, line)
        if self.program == "codex":
            # Codex has its user trust new hooks, once.
            self.terminals.wait_to_see(self.role, "Hooks need review")
            time.sleep(2)
            self.terminals.press(self.role, "Down", "Enter")

    def activity(self) -> str:
        return str(next(role["activity"] for role in self.team.ask("list")["roles"] if role["name"] == self.role))

    def wait_until(self, activity: str) -> None:
        wait_for(f"{self.role} is {activity}", lambda: self.activity() == activity)

    def finish_turns(self) -> None:
        """Says yes to each prompt, until the agent rests."""

        def rests() -> bool:
            activity = self.activity()
            if activity == "waiting":
                time.sleep(1)
                self.terminals.press(self.role, "Enter")
                time.sleep(1)
            return not self.turns and activity == "idle"

        wait_for(f"{self.role} has played {self.turns}", rests)

    def has_read(self, words: str) -> None:
        """Expects that the words came in one request, and in no later one again. Claude Code writes a hook's twice."""
        counts = {request.count(words) for request in self.requests} - {0}
        expect(len(counts) == 1, f"the model of {self.role} has read {words!r} {sorted(counts)} times")


def alone(terminals: Terminals) -> Agent:
    """Sets up one role with one task, for a user who has a hook of their own."""
    team, program = terminals.team, terminals.team.programs[0]
    agent, home = Agent(terminals, "dev", program), Path(team.env["HOME"])
    team.model.script_for = agent.answer
    team.create_repository({"roles": [DEV]}, {"team/board.md": BOARD})
    command = f"touch {home}/own-hook-ran"
    if program == "codex":
        with open(home / ".codex/config.toml", "a") as config:
            print(f'[[hooks.UserPromptSubmit]]\nhooks = [{{type = "command", command = "{command}"}}]', file=config)
    else:
        file, event = home / f".{program}/settings.json", "BeforeAgent" if program == "gemini" else "UserPromptSubmit"
        hooks = {"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}}
        file.write_text(json.dumps(json.loads(file.read_text()) | hooks))
    return agent


def guarded_work(agent: Agent) -> list[Turn]:
    root = agent.team.root
    return [Write(str(root / "theirs.txt"), "no"), Write(str(root / "src/own.txt"), "yes"), END]


def check_guarded_work(agent: Agent) -> None:
    team = agent.team
    agent.finish_turns()
    expect((team.root / "src/own.txt").exists() and not (team.root / "theirs.txt").exists(), "the wrong files are there")
    expect((Path(team.env["HOME"]) / "own-hook-ran").exists(), "the user's own hook did not run")
    expect("dev may not change theirs.txt" in agent.requests[-1], "the model was not given the reason")
    agent.has_read("You are dev, one of a team")
    agent.has_read("Your next task is T1")


def check_waking(agent: Agent) -> None:
    calls = len(agent.requests)
    time.sleep(5)
    expect(len(agent.requests) == calls, "the resting agent called its model")
    agent.turns = [END]
    agent.team.call(agent.team.binary, "--as", "pm", "tell", "dev", "Mind the quince\nand the damson")
    agent.finish_turns()
    agent.has_read("and the damson")


def here(agent: Agent) -> str:
    return shlex.join(["helmroom", "exec", agent.role, "--here", "--", agent.program, *ARGUMENTS[agent.program]])


def launched(terminals: Terminals) -> str:
    """`exec --here` in a project that has the hooks too: brief, task, guard, rest, message and stop."""
    agent, team = alone(terminals), terminals.team
    team.call(team.binary, "init", "--agent-hooks", agent.program)
    agent.turns = guarded_work(agent)
    agent.open(here(agent))
    check_guarded_work(agent)
    check_waking(agent)

    agent.turns = [Shell("setsid sleep 601 & sleep 602", leaves_sandbox=True)]
    terminals.enter("dev", "Sleep")
    agent.wait_until("waiting")
    time.sleep(1)
    terminals.press("dev", "Enter")
    wait_for("the command runs", lambda: "sleep 602" in processes_in(team.root))
    team.call(team.binary, "stop")
    terminals.wait_to_see("dev", "dev was stopped")
    left = [line for line in processes_in(team.root) if "sleep" in line or agent.program in line]
    expect(not left, f"these outlived the stop: {left}")
    modes = terminals.tmux("display", "-p", "-t", "dev", "#{alternate_on}#{mouse_any_flag}#{cursor_flag}")
    expect(modes.strip() == "001", f"the terminal was left as {modes}")
    return "briefed, guarded, woken and stopped"


def direct(terminals: Terminals) -> str:
    """The user starts the program outside tmux, with the project's hooks, and a stop refuses its tools."""
    agent, team = alone(terminals), terminals.team
    team.call(team.binary, "init", "--agent-hooks", agent.program)
    command = [agent.program, *ARGUMENTS[agent.program], *(["--no-daemon"] if agent.program == "codex" else [])]
    agent.turns = [Say("Hello."), *guarded_work(agent)]
    agent.open(f"env -u TMUX -u TMUX_PANE HELMROOM_ROLE=dev {shlex.join(command)}")
    if agent.program != "codex":
        agent.wait_until("idle")
    time.sleep(3)
    terminals.enter("dev", "Hello")
    check_guarded_work(agent)

    team.call(team.binary, "stop")
    agent.turns = [Write(str(team.root / "src/late.txt"), "no"), Shell("touch src/late.txt"), END]
    terminals.enter("dev", "Go on")
    terminals.wait_to_see("dev", "dev is stopped")
    time.sleep(3)
    expect(not (team.root / "src/late.txt").exists(), "a tool ran during the stop")
    return "refused, and its turn " + ("ended" if agent.turns else "went on")


def no_tmux(terminals: Terminals) -> str:
    """With no pane to type into, the program is woken by its own means, or helmroom says that it cannot be."""
    agent = alone(terminals)
    agent.turns = guarded_work(agent)
    agent.open(f"env -u TMUX -u TMUX_PANE {here(agent)} 2>../warnings")
    warnings = agent.team.root.parent / "warnings"
    wait_for("helmroom has started", lambda: warnings.exists() and "no sandbox" in warnings.read_text())
    time.sleep(1)
    if "outside tmux" in warnings.read_text():
        return "says that waking needs tmux"
    check_guarded_work(agent)
    check_waking(agent)
    return "woken by its own means"


def team_sample(terminals: Terminals) -> str:
    """The Chinese sample goes through claim, a permission prompt, submit, reject, rework and a stop."""
    team, sample = terminals.team, REPOSITORY / "tests/fixtures/boards/team-zh"
    web, api = Agent(terminals, "Claude1", "claude"), Agent(terminals, "Codex", "codex")
    team.model.script_for = lambda request: (api if "input" in request else web).answer(request)
    write(team.root, {str(file.relative_to(sample)): file.read_text() for file in sample.rglob("*.md")})
    team.call("sh", "-c", "git init -qb main && git add . && git commit -qm Start")
    terminals.open("room", "helmroom --lang zh")

    def state(task: str) -> str:
        return str(next(it["state"] for it in team.ask("list")["tasks"] if it["id"] == task))

    def is_shown(agent: Agent, activity: str) -> None:
        agent.wait_until(activity)
        terminals.wait_to_see("room", PANE_TITLES[activity].format(agent.role))

    def wait_for_inbox(words: str) -> None:
        wait_for(f"the inbox has {words!r}", lambda: any(words in it["text"] for it in team.ask("inbox")["items"]))

    def work(task: str, file: str, line: str) -> list[Turn]:
        commit = f"git add {file} && git commit -qm '{task} {line}' {file}"
        edit = f"mkdir -p {Path(file).parent} && echo {line} >> {file}"
        pause = f"until test -e ../{task}-seen; do sleep 0.2; done"
        commands = [f"helmroom claim {task} && {pause} && {edit}", f"{commit} && helmroom submit {task} -m 自测通过"]
        return [*(Shell(command, leaves_sandbox=True) for command in commands), END]

    for agent, task, file in [(web, "T103", "apps/web/dark.css"), (api, "T203", "apps/api/readers.py")]:
        agent.turns = work(task, file, "第一版")
        agent.open(f"helmroom exec {agent.role} --here")
        is_shown(agent, "waiting")
        wait_for_inbox(f"claim {task}")
        expect(state(task) != "in_progress", "the claim did not wait for its permission")
        time.sleep(1)
        terminals.press(agent.role, "Enter")
        is_shown(agent, "working")
        write(team.root.parent, {f"{task}-seen": ""})
        agent.finish_turns()
        is_shown(agent, "idle")
        expect(state(task) == "submitted", f"{task} is {state(task)}")

        agent.turns = work(task, file, "第二版")
        team.call(team.binary, "--as", "pm", "reject", task, "-m", "还差一个边界情况")
        agent.finish_turns()
        agent.has_read("还差一个边界情况")
        expect(state(task) == "submitted" and "第二版" in (team.root / file).read_text(), f"{task} was not reworked")

    for agent in [web, api]:
        agent.turns = [Shell("while sleep 0.2; do date >> apps/ticks; done", leaves_sandbox=True)]
        team.call(team.binary, "--as", "pm", "tell", agent.role, "请跑一个长任务")
        agent.wait_until("waiting")
        time.sleep(1)
        terminals.press(agent.role, "Enter")
        is_shown(agent, "working")
    terminals.press("room", "C-x")
    for agent in [web, api]:
        is_shown(agent, "stopped")
    ticks = (team.root / "apps/ticks").read_text()
    time.sleep(2)
    expect((team.root / "apps/ticks").read_text() == ticks, "a command went on after the stop")
    expect("主工作区" not in team.call(team.binary, "--lang", "zh", "inbox"), "work in the checkout was held against them")
    return "both claimed, asked, submitted, reworked and were stopped"


TRIALS = {trial.__name__: trial for trial in [launched, direct, no_tmux, team_sample]}
