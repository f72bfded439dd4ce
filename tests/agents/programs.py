"""The real agent programs: how to install each, and how a user would point it at another model server."""

import json
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

PACKAGES = [
    "@anthropic-ai/claude-code@2.1.358",
    "@openai/codex@0.177.3",
    "@qwen-code/qwen-code@0.24.4",
    "@google/gemini-cli@0.72.0",
    "opencode-ai@1.19.5",
]
KEY = "dummy"
# For each program: the folder of its settings, and the arguments that go on with a conversation whose ID follows.
OWN_FILES = {
    "claude": (".claude", ["claude", "-p", "Go on", "--resume"]),
    "codex": (".codex", ["sh", "-c", 'codex exec resume "$0" "Go on"']),
    "qwen": (".qwen", ["qwen", "--model", "qwen3-coder-plus", "-p", "Go on", "--resume"]),
    "gemini": (".gemini", ["gemini", "--skip-trust", "--model", "gemini-2.5-pro", "-p", "Go on", "--resume"]),
    "opencode": (".config/opencode", ["opencode", "run", "--pure", "--model", "scripted/model", "Go on", "--session"]),
}
OWN_FILES["acp"] = OWN_FILES["opencode"]
OWN_FILES["qwen_acp"] = OWN_FILES["qwen"]


@dataclass
class Setup:
    # The role's keys in helmroom.yaml.
    role: dict[str, object]
    variables: dict[str, str]
    # The files to write, by their path in the home folder.
    files: dict[str, str] = field(default_factory=dict)


def claude(url: str) -> Setup:
    variables = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY}
    return Setup({"agent": "claude"}, variables | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"})


def codex(url: str) -> Setup:
    config = f"""model_provider = "scripted"
analytics.enabled = false
features = {{ plugins = false, apps = false }}

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_API_KEY"
"""
    return Setup({"agent": "codex"}, {"SCRIPTED_API_KEY": KEY}, {".codex/config.toml": config})


def qwen(url: str) -> Setup:
    settings = {"security": {"auth": {"selectedType": "openai"}}, "privacy": {"usageStatisticsEnabled": False}}
    return Setup(
        {"agent": "qwen", "model": "qwen3-coder-plus"},
        {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": KEY},
        {".qwen/settings.json": json.dumps(settings)},
    )


def gemini(url: str) -> Setup:
    settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": False}}
    return Setup(
        {"agent": "gemini", "model": "gemini-2.5-pro"},
        {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY},
        {".gemini/settings.json": json.dumps(settings)},
    )


def opencode(url: str) -> Setup:
    options = {"baseURL": f"{url}/v1", "apiKey": KEY}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"model": {}}}
    config = {"share": "disabled", "enabled_providers": ["scripted"], "provider": {"scripted": provider}}
    return Setup(
        {"agent": "opencode", "model": "scripted/model", "args": ["--pure"]},
        {f"OPENCODE_DISABLE_{part}": "1" for part in ["MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"]},
        {".config/opencode/opencode.json": json.dumps(config)},
    )


def acp(url: str) -> Setup:
    setup = opencode(url)
    setup.role = {"acp": ["opencode", "acp", "--pure"], "model": "scripted/model"}
    return setup


def qwen_acp(url: str) -> Setup:
    setup = qwen(url)
    setup.role = {"acp": ["qwen", "--acp"]}
    return setup


PROGRAMS: dict[str, Callable[[str], Setup]] = {
    setup.__name__: setup for setup in [claude, codex, qwen, gemini, opencode, acp, qwen_acp]
}


def install(folder: Path) -> Path:
    """Returns a folder for PATH. No install script is run, so the two native programs are linked here."""
    modules, links = folder / "node_modules", folder / "bin"
    stamp, wanted = folder / "installed.txt", "\n".join(PACKAGES)
    if stamp.exists() and stamp.read_text() == wanted:
        return links
    node = ["node", "--print", "[parseInt(process.versions.node), process.arch, process.execPath].join(' ')"]
    major, arch, node_path = subprocess.check_output(node, text=True).strip().split(" ", 2)
    if int(major) < 22:
        raise SystemExit(f"Qwen Code needs Node 22 or newer, and this is {major}.")
    links.mkdir(parents=True, exist_ok=True)
    options = ["--ignore-scripts", "--no-audit", "--no-fund"]
    subprocess.run(["npm", "install", "--prefix", folder, *options, *PACKAGES], check=True)
    for target in [
        Path(node_path),
        modules / f"@anthropic-ai/claude-code-linux-{arch}/claude",
        modules / f"opencode-linux-{arch}/bin/opencode",
        *(modules / ".bin" / name for name in ["codex", "qwen", "gemini"]),
    ]:
        (links / target.name).unlink(missing_ok=True)
        (links / target.name).symlink_to(target)
    stamp.write_text(wanted)
    return links
