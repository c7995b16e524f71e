"""A loopback server with OpenAI's chat protocol. It replays the sample's labels, and a test adds faults."""

import json
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from helpers import sample


class Status(NamedTuple):
    code: int
    headers: dict | None = None
    message: str = "no"


class Request(NamedTuple):
    review: str
    body: dict
    headers: dict
    time: float


def answer_with(*opinions):
    keys = ("target", "category", "polarity")
    return json.dumps(
        {"relevant": True, "polarity": "neutral", "opinions": [dict(zip(keys, o, strict=True)) for o in opinions]}
    )


def gold_answer(document):
    parts = ((document.text[o.start : o.end] if o.end else "", o.category, o.polarity) for o in document.opinions)
    whole = {"relevant": document.relevant is not False, "polarity": document.polarity or "neutral"}
    return json.dumps(json.loads(answer_with(*parts)) | whole)


class ChatServer(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answers = {one.text: gold_answer(one) for split in ("train", "dev", "test") for one in sample(split)}
        self.faults = defaultdict(list)  # by review: what its next requests get, a `Status` or a content
        self.requests = []
        self.context = 10**6  # tokens, at which a prompt is cut without a word
        self.before_answer = lambda request: None  # it may return a fault too

    def asked(self):
        return [request.review for request in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["content-length"])))
        review = json.JSONDecoder().raw_decode(body["messages"][-1]["content"])[0]["review"]
        request = Request(review, body, {name.lower(): value for name, value in self.headers.items()}, time.monotonic())
        server.requests.append(request)
        answer = server.before_answer(request) or (server.faults[review] and server.faults[review].pop(0))
        answer = answer or server.answers.get(review, answer_with())
        if self.path != "/v1/chat/completions":
            answer = Status(404)
        if isinstance(answer, Status):
            self.send(answer.code, {"error": {"message": answer.message}}, answer.headers or {})
            return
        tokens = min(server.context, sum(len(message["content"]) for message in body["messages"]) // 4)
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": answer}}
        self.send(200, {"choices": [choice], "usage": {"prompt_tokens": tokens, "completion_tokens": 10}}, {})

    def send(self, code, content, headers):
        data = json.dumps(content).encode()
        self.send_response(code)
        for name, value in {"content-type": "application/json", "content-length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass


@contextmanager
def chat_server():
    with ChatServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
