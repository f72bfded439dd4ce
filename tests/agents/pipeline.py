"""From one sentence to merged code, with the roles dealt out in turn to the real programs."""

import itertools
import json
import re
from collections.abc import Iterator

from model import Json, Mcp, Say, Shell, Turn, Write
from team import TIMEOUT_SECONDS, Team, expect, write

ROLES = ["planner", "api", "web", "verifier", "coordinator", "integrator"]
HOLD, BUTTON, NOTICE, LIST = "T001", "T002", "T003", "T004"
END = Say("Done.")


def plan(first_waits_for: list[str]) -> Mcp:
    def task(key: str, owner: str, after: list[str]) -> Json:
        criteria = [f"Given a lent book, when it is asked for, then the {key} is there"]
        return {"key": key, "title": key, "owner": owner, "depends_on": after, "criteria": criteria}

    first = [task("hold", "api", first_waits_for), task("button", "web", [])]
    return Mcp("propose", {"tasks": [*first, task("notice", "api", ["hold"]), task("list", "web", ["button"])]})


def scripts() -> dict[tuple[str, str], list[Turn]]:
    """Returns everything that each role does on each task, run after run."""

    def create(path: str) -> Write:
        return Write(path, "first")

    def submit(task: str) -> list[Turn]:
        return [Mcp("submit", {"id": task, "message": "It works."}), END]

    def judge(task: str, findings: list[Json]) -> list[Turn]:
        verdict = {"verdict": "fail" if findings else "pass", "criteria": [{"number": 1, "met": not findings}]}
        return [Shell("echo scribble > verifier.txt"), Mcp("verdict", {"id": task, "findings": findings, **verdict}), END]

    finding = {"severity": "major", "place": "web/button.js:1", "problem": "A double click", "suggestion": "Disable it"}
    answer = Mcp("respond", {"id": BUTTON, "answers": [{"finding": "F1", "fixed": True, "text": "It is disabled"}]})
    report = {"choice": "pm", "failed": "Nothing was written", "tried": "One try", "look_at": "The channel"}
    return {
        ("planner", ""): [plan(["notice"]), plan([]), END],
        ("api", HOLD): [create("api/hold.py"), *submit(HOLD), Shell("echo more >> api/hold.py"), *submit(HOLD)],
        ("web", BUTTON): [
            *[create("web/button.js"), *submit(BUTTON)],
            *[Shell("echo disabled >> web/button.js"), answer, *submit(BUTTON)],
        ],
        ("api", NOTICE): [Say("It is all done, trust me."), create("api/notice.py"), *submit(NOTICE)],
        ("web", LIST): [create("web/list.js"), *submit(LIST)],
        ("verifier", HOLD): judge(HOLD, []) * 2,
        ("verifier", BUTTON): judge(BUTTON, [finding]) + judge(BUTTON, []) * 2,
        ("verifier", NOTICE): judge(NOTICE, []),
        ("verifier", LIST): judge(LIST, []),
        ("coordinator", NOTICE): [Mcp("advise", {"id": NOTICE, **report}), END],
        ("integrator", BUTTON): [Shell("sed -i '/^[<=>|]/d' web/button.js"), *submit(BUTTON)],
    }


def pipeline(team: Team) -> str:
    def placed(task: str, turns: list[Turn]) -> Iterator[Turn]:
        """A mirror's path is known only once its agent has started."""
        for turn in turns:
            yield Write(str(team.agents_folder(task) / turn.path), turn.line) if isinstance(turn, Write) else turn

    remaining = {key: placed(key[1], turns) for key, turns in scripts().items()}

    def script_for(request: Json) -> Iterator[Turn]:
        text = json.dumps(request)
        role = re.findall(r"You are (\w+), one of a team", text)
        task = re.findall(r"## (?:Your|The) task\W+n\W+n(T\d+)", text)
        return remaining.get(("".join(role[:1]), "".join(task[:1])), iter([]))

    def pm(*arguments: str, status: int = 0) -> str:
        return team.call(team.binary, "--as", "pm", *arguments, status=status, patience=5 * TIMEOUT_SECONDS)

    def work(*states: str) -> None:
        story = pm("run", "--until-idle")
        expect(team.states() == list(states), f"the tasks are {team.states()} after:\n{story}")

    def land(task: str, status: int = 0) -> None:
        pm("approve", task)
        pm("merge", task, status=status)

    team.model.script_for = script_for
    roles = [{"name": name, **setup.role} for name, setup in zip(ROLES, itertools.cycle(team.setups))]
    config = {"check": "! git grep -q '^<<<<<<<'", "recovery": {"max_retries": 0}, "roles": roles}
    team.create_repository(config, {"team/board.md": "# Task board\n\nPROJECT_STATUS:\n"})

    pm("plan", "Let readers reserve a book")
    expect("dependency cycle: hold" in json.dumps(team.model.requests[1]), "the cycle was not sent back")
    pm("release")
    work("in_review", "in_review", "ready", "ready")
    expect("It is disabled" in pm("report", BUTTON), "the finding has no answer")
    pm("reject", HOLD, "-m", "Say more")
    work("in_review", "in_review", "ready", "ready")

    write(team.root, {"web/button.js": "the PM's\n"})
    team.call("sh", "-c", "git add web && git commit -qm 'Sketch the button'")
    land(HOLD)
    land(BUTTON, status=1)
    work("done", "in_review", "blocked", "ready")
    expect("The channel" in pm("show", NOTICE), "the coordinator's report is missing")
    land(BUTTON)
    pm("retry", NOTICE, "-m", "Use the reader's page")
    work("done", "done", "in_review", "in_review")
    land(NOTICE)
    land(LIST)

    pm("rollback", HOLD)
    files = team.call("git", "ls-files", ":!team", ":!helmroom.yaml").split()
    expect(files == ["api/notice.py", "web/button.js", "web/list.js"], f"the target has {files}")
    button = (team.root / "web/button.js").read_text()
    expect("disabled" in button and "the PM's" in button, f"the conflict was settled as {button!r}")
    return f"four tasks merged and one rolled back, in {len(team.ask('runs')['runs'])} runs"
