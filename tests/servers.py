"""A scripted model on loopback, which speaks both providers' protocols."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict
    time: float

    @property
    def text(self):
        return self.body["messages"][-1]["content"]


class ModelServer(ThreadingHTTPServer):
    """`answer` takes a Request, and gives the reply's text or a (status, headers, body). `script` is used up first."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.script = [], []
        self.answer = lambda request: "A summary."

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that has timed out hangs up."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body, time.time())
        self.server.requests.append(request)
        reply = self.server.script.pop(0) if self.server.script else self.server.answer(request)
        if isinstance(reply, str) and self.path.endswith("/messages"):
            reply = 200, {}, {"content": [{"type": "text", "text": reply}], "stop_reason": "end_turn"}
        elif isinstance(reply, str):
            reply = 200, {}, {"choices": [{"message": {"content": reply}, "finish_reason": "stop"}]}
        status, headers, document = reply
        content = json.dumps(document).encode()
        self.send_response(status)
        for name, value in {"content-length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *details):
        pass
