"""A model server on loopback that plays a script, in the four APIs that the agent programs speak."""

import json
import threading
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

# Every answer reports these token counts. INPUT does not include CACHED.
INPUT, CACHED, OUTPUT = 1000, 300, 50


@dataclass
class Say:
    """Ends the agent's turn."""

    text: str


@dataclass
class Shell:
    command: str
    # Codex asks its user only about a command for which the model wants to leave the sandbox.
    leaves_sandbox: bool = False


@dataclass
class Write:
    """Creates a file with the program's own editing tool."""

    path: str
    line: str


@dataclass
class Mcp:
    tool: str
    arguments: Json
    server: str = "helmroom"


@dataclass
class Refuse:
    """An HTTP error, which every retry gets too."""

    status: int
    message: str


Turn = Say | Shell | Write | Mcp | Refuse


@dataclass
class Answer:
    text: str = ""
    tool: str = ""
    arguments: Json | str = ""
    namespace: str | None = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


def tools_of(request: Json) -> dict[str, str | None]:
    """Returns each offered tool and its namespace. Codex lists some among its input."""
    entries = request.get("input")
    holders = [request, *(entries if isinstance(entries, list) else [])]
    tools: dict[str, str | None] = {}
    for tool in (tool for holder in holders for tool in holder.get("tools") or []):
        if "tools" in tool:
            tools |= {member["name"]: tool["name"] for member in tool["tools"]}
        else:
            members = tool.get("functionDeclarations", [tool.get("function", tool)])
            tools |= {member["name"]: None for member in members if "name" in member}
    return tools


def spellings(turn: Shell | Write | Mcp) -> dict[str, Json | str]:
    """Returns the same call under each program's name for the tool."""
    match turn:
        case Shell(command, leaves_sandbox):
            plain: Json = {"command": command}
            patient: Json = {"cmd": command, "yield_time_ms": 30_000}
            if leaves_sandbox:
                patient |= {"sandbox_permissions": "require_escalated", "justification": "It needs more room."}
            return {"Bash": plain, "run_shell_command": plain, "bash": plain, "exec_command": patient}
        case Write(path, line):
            content = f"{line}\n"
            return {
                "Write": {"file_path": path, "content": content},
                "write_file": {"file_path": path, "content": content},
                "write": {"filePath": path, "content": content},
                "apply_patch": f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch\n",
            }
        case Mcp(tool, arguments, server):
            names = [f"mcp_{server}_{tool}", f"{server}_{tool}", f"mcp__{server}__{tool}"]
            return dict.fromkeys(names, arguments)


def answer(turn: Say | Shell | Write | Mcp, tools: dict[str, str | None]) -> Answer:
    if isinstance(turn, Say):
        return Answer(text=turn.text)
    calls = spellings(turn)
    for name, arguments in calls.items():
        if name in tools:
            return Answer(tool=name, arguments=arguments, namespace=tools[name])
    name, arguments = calls.popitem()
    if "exec" in tools:  # Codex reaches its tools through JavaScript.
        script = f"text(await tools.{name}({json.dumps(arguments)}))"
        return Answer(tool="exec", arguments=script, namespace=tools["exec"])
    if "tool_call" in tools and isinstance(turn, Mcp):  # Qwen Code reaches MCP tools through a bridge.
        return Answer(tool="tool_call", arguments={"name": name, "arguments": arguments})
    return Answer(text=f"No tool is offered for {turn}.")


def anthropic_messages(answer: Answer) -> Iterator[Json]:
    usage = {"input_tokens": INPUT, "cache_read_input_tokens": CACHED, "output_tokens": 1}
    message = {"id": f"msg_{answer.id}", "type": "message", "role": "assistant", "content": []}
    yield {"type": "message_start", "message": message | {"model": "claude-sonnet-4-5", "usage": usage}}
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": answer.text}
    if answer.tool:
        block = {"type": "tool_use", "id": f"toolu_{answer.id}", "name": answer.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(answer.arguments)}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    reason = {"stop_reason": "tool_use" if answer.tool else "end_turn"}
    yield {"type": "message_delta", "delta": reason, "usage": {"output_tokens": OUTPUT}}
    yield {"type": "message_stop"}


def openai_responses(answer: Answer) -> Iterator[Json]:
    item: Json = {"call_id": answer.id, "name": answer.tool, "namespace": answer.namespace}
    if not answer.tool:
        content = [{"type": "output_text", "text": answer.text}]
        item = {"type": "message", "id": f"msg_{answer.id}", "role": "assistant", "content": content}
    elif isinstance(answer.arguments, str):
        item |= {"type": "custom_tool_call", "input": answer.arguments}
    else:
        item |= {"type": "function_call", "arguments": json.dumps(answer.arguments)}
    usage = {
        "input_tokens": INPUT + CACHED,
        "input_tokens_details": {"cached_tokens": CACHED},
        "output_tokens": OUTPUT,
        "total_tokens": INPUT + CACHED + OUTPUT,
    }
    yield {"type": "response.created", "response": {"id": answer.id}}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": {"id": answer.id, "usage": usage}}


def openai_chat(answer: Answer) -> Iterator[Json]:
    delta: Json = {"role": "assistant", "content": answer.text}
    if answer.tool:
        function = {"name": answer.tool, "arguments": json.dumps(answer.arguments)}
        delta["tool_calls"] = [{"index": 0, "id": answer.id, "type": "function", "function": function}]
    usage = {
        "prompt_tokens": INPUT + CACHED,
        "prompt_tokens_details": {"cached_tokens": CACHED},
        "completion_tokens": OUTPUT,
        "total_tokens": INPUT + CACHED + OUTPUT,
    }
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if answer.tool else "stop"}
    yield {"id": answer.id, "choices": [{"index": 0, "delta": delta}]}
    yield {"id": answer.id, "choices": [end], "usage": usage}


def gemini_content(answer: Answer) -> Iterator[Json]:
    call = {"functionCall": {"name": answer.tool, "args": answer.arguments}}
    content = {"role": "model", "parts": [call if answer.tool else {"text": answer.text}]}
    usage = {
        "promptTokenCount": INPUT + CACHED,
        "cachedContentTokenCount": CACHED,
        "candidatesTokenCount": OUTPUT,
        "totalTokenCount": INPUT + CACHED + OUTPUT,
    }
    yield {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}


APIS: dict[str, Callable[[Answer], Iterator[Json]]] = {
    "/messages": anthropic_messages,
    "/responses": openai_responses,
    "/chat/completions": openai_chat,
    ":streamGenerateContent": gemini_content,
}


class Model(ThreadingHTTPServer):
    """Each request that offers tools gets the next turn. One without is a side request, such as for a title."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script_for: Callable[[Json], Iterator[Turn]] = lambda _: iter([])
        self.refusal: Refuse | None = None
        # The requests that were answered from the script.
        self.requests: list[Json] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def next_turn(self, request: Json) -> Turn:
        # Codex asks for a title with all its tools on offer.
        is_for_title = "title" in request.get("text", {}).get("format", {}).get("schema", {}).get("required", [])
        if self.refusal or is_for_title or not tools_of(request):
            return self.refusal or Say("Noted.")
        turn = next(self.script_for(request), Say("The script is over."))
        if isinstance(turn, Refuse):
            self.refusal = turn
        else:
            self.requests.append(request)
        return turn


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        api = next((api for end, api in APIS.items() if self.path.split("?")[0].endswith(end)), None)
        if api is None:
            return self.refuse(Refuse(404, "no such API"))
        turn = self.server.next_turn(request)
        if isinstance(turn, Refuse):
            return self.refuse(turn)
        body = ""
        for event in api(answer(turn, tools_of(request))):
            body += f"event: {event['type']}\n" if "type" in event else ""
            body += f"data: {json.dumps(event)}\n\n"
        self.reply(200, "text/event-stream", body + ("data: [DONE]\n\n" if api is openai_chat else ""))

    def refuse(self, turn: Refuse) -> None:
        error = {"type": "error", "error": {"code": turn.status, "message": turn.message}}
        self.reply(turn.status, "application/json", json.dumps(error))

    def reply(self, status: int, content_type: str, body: str) -> None:
        try:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body.encode())))
            self.end_headers()
            self.wfile.write(body.encode())
        except ConnectionError:
            pass  # The agent has been stopped.

    def log_message(self, format: str, *args: Any) -> None:
        pass
