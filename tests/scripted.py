"""An OpenAI-compatible endpoint that answers from a script. It tests control flow, and no model."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

KEY = "sk-test-not-for-logs"
HANG = object()


class Raw(NamedTuple):
    status: int
    body: object
    headers: tuple = ()


def lean(code):
    return f"Here it is.\n```lean\n{code}\n```"


def completion(text, finish="stop"):
    choice = {
        "index": 0,
        "finish_reason": finish,
        "message": {"role": "assistant", "content": text},
    }
    return Raw(200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}})


def refusal(status, message, code=None, **headers):
    named = tuple((name.replace("_", "-"), value) for name, value in headers.items())
    return Raw(status, {"error": {"message": message, "code": code}}, named)


class Scripted:
    """Each request takes the next reply, and the last one stays. A function gets the request."""

    def __init__(self):
        self.replies, self.requests, self.headers = [""], [], []
        self.asked, self.hung_up = threading.Event(), threading.Event()
        scripted = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                scripted.requests.append(request)
                scripted.headers.append(self.headers)
                reply = scripted.replies.pop(0) if scripted.replies[1:] else scripted.replies[0]
                scripted.asked.set()
                if reply is HANG:
                    self.rfile.read(1)
                    scripted.hung_up.set()
                    return
                reply = reply(request) if callable(reply) else reply
                status, body, headers = completion(reply) if isinstance(reply, str) else reply
                self.send_response(status)
                for name, value in (*headers, ("Content-Type", "application/json")):
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.variables = {"DAPS_LLM_URL": self.url, "DAPS_LLM_MODEL": "script", "DAPS_LLM_KEY": KEY}

    def say(self, *replies):
        self.replies, self.requests = list(replies), []

    @property
    def prompts(self):
        return [request["messages"][-1]["content"] for request in self.requests]

    def close(self):
        self._server.shutdown()
        self._server.server_close()
