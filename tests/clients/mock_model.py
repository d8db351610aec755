"""A scripted model on loopback that streams as the Messages, Responses and Chat APIs do."""

import html
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import NamedTuple

_ASKS_FOR_A_SUMMARY = re.compile(r"(?i)a <summary> block|checkpoint compaction|<state_snapshot> XML|summary process")
_numbers = count(1)


class Reply(NamedTuple):
    text: str = "Noted."
    # The end of a tool's name, and its arguments.
    tool: str | None = None
    arguments: dict | None = None
    # How full it says that the context is.
    tokens: int = 1000


class Call(NamedTuple):
    # `turn`, `summary`, or `aside` for a title and the like.
    kind: str
    body: dict

    def _ours(self, opening):
        text = html.unescape(json.dumps(self.body, ensure_ascii=False))
        return "".join(re.findall(rf"<holdover-history[^>]*>\\n{opening}.*?</holdover-history>", text)[-1:])

    @property
    def pinned(self):
        return self._ours("Keep")

    @property
    def handed_back(self):
        return self._ours("Quotations")

    @property
    def last_result(self):
        texts = (json.dumps(message) for message in reversed(self.body.get("messages") or self.body["input"]))
        return next((text for text in texts if re.search('"(tool_result|function_call_output|tool)"', text)), "")


class Mock(ThreadingHTTPServer):
    def __init__(self, summary):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.summary = f"http://127.0.0.1:{self.server_port}", summary
        self.calls, self.script, self.tokens = [], [], 0
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, body):
        last = json.dumps([m for m in body.get("messages") or body["input"] if m.get("role") != "system"][-1:])
        kind = "summary" if _ASKS_FOR_A_SUMMARY.search(last) else "turn" if body.get("tools") else "aside"
        self.calls.append(Call(kind, body))
        if kind == "summary":
            # It obeys a request to end with a given line. Qwen Code works out the new size from the usage.
            line = re.findall(r'this line, unchanged: (.*?)(?:\\n|")', html.unescape(json.dumps(body)))
            return Reply("\n".join([self.summary, *line[-1:]]), tokens=self.tokens)
        reply = self.script.pop(0) if kind == "turn" and self.script else Reply()
        self.tokens = reply.tokens
        return reply


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        body, path = json.loads(self.rfile.read(int(self.headers["content-length"]))), self.path.partition("?")[0]
        speak = {"messages": _messages, "responses": _responses, "completions": _chat}.get(path.rpartition("/")[2])
        if not speak:
            self.send_error(404)
            return
        reply = self.server.answer(body)
        events = list(speak(reply, _tool(body, reply.tool), f"mock_{next(_numbers)}", body["model"]))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())


def _tool(body, ending):
    """The tool's whole name, and in the Responses API its namespace."""
    for tool in body.get("tools", ()) if ending else ():
        for member in tool.get("tools") or [tool.get("function") or tool]:
            if member.get("name", "").endswith(ending):
                return {"name": member["name"]} | ({"namespace": tool["name"]} if "tools" in tool else {})
    return ending and {"name": ending}


def _messages(reply, tool, name, model):
    usage = {"input_tokens": reply.tokens, "output_tokens": 20}
    message = {"id": name, "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage}
    yield {"type": "message_start", "message": message}
    blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text})]
    if tool:
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments or {})}
        blocks.append(({"type": "tool_use", "id": f"toolu_{name}", "input": {}, **tool}, delta))
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if tool else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(reply, tool, name, model):
    yield {"type": "response.created", "response": {"id": name}}
    content = [{"type": "output_text", "text": reply.text}]
    items = [{"type": "message", "id": f"msg_{name}", "role": "assistant", "content": content}]
    if tool:
        items.append({"type": "function_call", "call_id": name, "arguments": json.dumps(reply.arguments or {}), **tool})
    yield from ({"type": "response.output_item.done", "item": item} for item in items)
    usage = {"input_tokens": reply.tokens, "output_tokens": 20, "total_tokens": reply.tokens + 20}
    yield {"type": "response.completed", "response": {"id": name, "usage": usage}}


def _chat(reply, tool, name, model):
    chunk, delta = {"id": name, "object": "chat.completion.chunk", "created": 1, "model": model}, {}
    if tool:
        function = {"arguments": json.dumps(reply.arguments or {}), **tool}
        delta = {"tool_calls": [{"index": 0, "id": name, "type": "function", "function": function}]}
    yield chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", "content": reply.text, **delta}}]}
    usage = {"prompt_tokens": reply.tokens, "completion_tokens": 20, "total_tokens": reply.tokens + 20}
    ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if tool else "stop"}
    yield chunk | {"choices": [ending], "usage": usage}
