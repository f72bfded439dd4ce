"""Lists what a release offers: commands, flags, MCP tools, keys and settings."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from project import Project

REPOSITORY = Path(__file__).resolve().parents[2]
# No help lists these, and one release of helmroom may pass them to another.
HIDDEN = ["run --own-session"]
HIDDEN_COMMANDS = ["keep"]
ROLES = ["pm", "docs", "lead", "design", "planner", "verifier", "coordinator", "integrator"]
# The key of the view whose help lists each group of keys. The board's lists the others.
VIEWS = {"Review": "2", "Agents": "3", "Timeline": "5"}
# Values for the settings whose types the schema describes only in words.
EXAMPLES: dict[str, list[object]] = {
    "CommandLine": ["make", ["make", "all"]],
    "Span": ["1h 30m", 90],
    "Count": ["200k", 200000],
    "Size": ["512m"],
    "Network": ["on", "off", "none", True, False, ["example.invalid"]],
}


def command_lines(project: Project) -> Iterator[str]:
    """Each command alone, and with each spelling of each flag and each value that its help lists."""
    listed = project.shell("helmroom --help").split("Usage:")[1].split("Global options:")[0].split("Options:")[0]
    commands = [name for name in re.findall(r"^  (\S+)", listed, re.MULTILINE) if name != "help"]
    for command in ["", *commands, *HIDDEN_COMMANDS]:
        yield command
        text = project.shell(f"helmroom {command} -h")
        # The global options are listed only before a command, and after `list`.
        own = text if command in ("", "list") else text.split("Global options:")[0]
        for entry in re.split(r"\n(?= +[-<]| +\[[A-Z]|\n)", own):
            head = entry.strip().split("  ")[0].split("\n")[0]
            choices = re.search(r"\[possible values: (.*)\]", entry)
            values = choices[1].split(", ") if choices else [" ".join("1" * head.count("<"))]
            flags = re.findall(r"(?:^|, )(--?[\w-]+)", head) if head.startswith("-") else [""] * bool(choices)
            for flag in flags:
                if flag not in ("-h", "--help"):
                    yield from (" ".join(f"{command} {flag} {value}".split()) for value in values)
    yield from HIDDEN


def tools(project: Project) -> Iterator[dict[str, object]]:
    found: dict[str, dict[str, Any]] = {}
    for role in ROLES:
        for tool in project.mcp(role, "tools/list", {})["tools"]:
            entry = {"name": tool["name"], "roles": [], "schema": tool["inputSchema"]}
            found.setdefault(tool["name"], entry)["roles"].append(role)
    yield from found.values()


def keys() -> Iterator[dict[str, object]]:
    """The key reference is generated from the release's table of actions."""
    for section in (REPOSITORY / "docs/keys.md").read_text().split("\n### ")[1:]:
        view = VIEWS.get(section.split("\n")[0], "1")
        for shown, name in re.findall(r"^\| (`.*`) \| .* \| `(.*)` \|$", section, re.MULTILINE):
            yield {"action": name, "view": view, "keys": [key.strip("`") for key in shown.split()]}


def values_of(schema: Any, definitions: Any) -> Iterator[Any]:
    """One small value for each key and each choice that the schema has."""
    kinds = schema.get("type", [])
    if "$ref" in schema:
        name = schema["$ref"].split("/")[-1]
        yield from EXAMPLES.get(name) or values_of(definitions[name], definitions)
    elif choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        for choice in choices:
            yield from values_of(choice, definitions)
    elif "const" in schema:
        yield schema["const"]
    elif listed := schema.get("enum") or schema.get("examples"):
        yield from listed
    elif "properties" in schema:
        required = dict.fromkeys(schema.get("required", []), "word")
        for key, inner in schema["properties"].items():
            yield from ({**required, key: value} for value in values_of(inner, definitions))
    elif "object" in kinds:
        yield from ({"word": value} for value in values_of(schema["additionalProperties"], definitions))
    elif "array" in kinds:
        yield from ([value] for value in values_of(schema["items"], definitions))
    else:
        plain = {"string": "word", "boolean": True, "integer": 1, "number": 1}
        yield from [value for kind, value in plain.items() if kind in kinds][:1]


def settings(project: Project) -> Iterator[dict[str, Any]]:
    """Whole configurations that the binary accepts, made from the release's schema."""
    schema = json.loads((REPOSITORY / "assets/helmroom.schema.json").read_text())
    for config in values_of(schema, schema["definitions"]):
        for server in config.get("mcp_servers", {}).values():
            if "url" not in server:
                server.setdefault("command", "make")
        (project.root / "helmroom.yaml").write_text(json.dumps(config))
        project.shell("helmroom --board team/board.md list || { cat helmroom.yaml; false; }")
        yield config
