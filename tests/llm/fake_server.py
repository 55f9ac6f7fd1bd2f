"""A chat server on loopback that misbehaves to order. Real servers are in test_real_servers.py."""

import json
import math
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    headers: dict
    body: dict
    path: str

    @property
    def response(self):
        """The text in the prompt's response slot."""
        return re.search(r"<response>(.*)</response>", self.body["messages"][-1]["content"], re.S)[
            1
        ]


@dataclass
class Answer:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    drips: str = ""
    """Send this part, "headers" or "body", a byte at a time, for a minute."""


def says(text, top=None, finish="stop", model="m", **message):
    """A completion. ``top`` maps first tokens to their probabilities."""
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": finish}
    if top:
        entries = [{"token": token, "logprob": math.log(p)} for token, p in top.items()]
        choice["logprobs"] = {"content": [{"token": text, "top_logprobs": entries}]}
    usage = {"prompt_tokens": 100, "completion_tokens": 1}
    return Answer({"model": model, "choices": [choice], "usage": usage})


def writes_up_to_the_limit(text, ending="length"):
    """A script with no log-probs. A token is a word, a digit or a sign."""
    tokens = re.findall(r"\s*(?:[A-Za-z]+|\S)", text)

    def script(call):
        limit = call.body["max_tokens"]
        return says("".join(tokens[:limit]), finish=ending if len(tokens) >= limit else "stop")

    return script


def refuses(status, message="no", **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Answer({"error": {"message": message}}, status, named)


YES = says("Yes", {"Yes": 0.6, "No": 0.2})


class FakeServer(ThreadingHTTPServer):
    """``script`` takes a Call and gives an Answer, or None to drop the connection."""

    request_queue_size = 256

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.calls = []
        self.hung_up = 0
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.spec = f"openai:m@{self.url}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError, json.JSONDecodeError):  # The client left, or was killed.
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        call = Call({name.lower(): value for name, value in self.headers.items()}, body, self.path)
        self.server.calls.append(call)
        answer = self.server.script(call)
        if answer is None:
            self.close_connection = True
            return
        if answer.drips:
            self._drip(answer.drips)
            return
        payload = (
            answer.body if isinstance(answer.body, str) else json.dumps(answer.body)
        ).encode()
        self.send_response(answer.status)
        usual = {"content-type": "application/json", "content-length": len(payload)}
        for name, value in (usual | answer.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload)

    def _drip(self, part):
        self.close_connection = True
        start = {"headers": b"x-wait: .", "body": b"content-length: 9999\r\n\r\n"}[part]
        try:
            for sent in [b"HTTP/1.1 200 OK\r\n" + start] + [b" "] * 1200:
                self.wfile.write(sent)
                time.sleep(0.05)
        except ConnectionError:
            self.server.hung_up += 1

    def log_message(self, *_):
        pass
