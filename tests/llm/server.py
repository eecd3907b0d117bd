"""A loopback model server that follows a script, for faults and for long exchanges.

As a program it takes `--port N`, notes its start in a file, and passes every candidate.
"""

import json
import os
import sys
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Lock, Thread
from uuid import uuid4

Raw = namedtuple("Raw", "status body headers", defaults=[{}])
HANG_UP = object()
OVERFLOW = Raw(400, {"error": {"message": "This model's maximum context length is 8192 tokens."}})


def judged(*objections, hardness=3, gradeability=4, difficulty="medium"):
    """Each objection is a fault and a quote."""
    return {
        "reasoning": "It takes some thought.",
        "objections": [
            {"fault": one, "quote": quote, "why": "Unfair."} for one, quote in objections
        ],
        "hardness": hardness,
        "gradeability": gradeability,
        "difficulty": difficulty,
    }


def completion(content=None, calls=(), finish="stop", usage=(100, 10)):
    message = {"role": "assistant", "content": content}
    if calls:
        message["tool_calls"] = [
            {
                "id": uuid4().hex,
                "type": "function",
                "function": {
                    "name": name,
                    "arguments": given if isinstance(given, str) else json.dumps(given),
                },
            }
            for name, given in calls
        ]
    counts = usage and {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
    return Raw(200, {"choices": [{"message": message, "finish_reason": finish}], "usage": counts})


def call(tool, **arguments):
    return completion(calls=[(tool, arguments)], finish="tool_calls")


def text_of(request):
    return "\n".join(message["content"] for message in request["messages"])


def by_text(replies):
    """Gives the first reply whose key is in the request."""

    def reply(request):
        found = next(one for key, one in replies.items() if key in text_of(request))
        return found(request) if callable(found) else found

    return reply


def results_in(request):
    return [one["content"] for one in request["messages"] if one["role"] == "tool"]


class Scripted(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.listing = Raw(200, {"data": [{"id": "m", "max_model_len": 65536}]})
        self.requests, self.headers, self.lock = [], [], Lock()
        self.script(judged())

    def script(self, *replies):
        """One for each request, and the last for all after it. A function is given the request."""
        self.replies = list(replies)
        self.requests.clear()
        self.headers.clear()

    def answer(self, request):
        with self.lock:
            self.requests.append(request)
            reply = self.replies.pop(0) if self.replies[1:] else self.replies[0]
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, Raw) or reply is HANG_UP:
            return reply
        return completion(reply if isinstance(reply, str) else json.dumps(reply))

    def config(self, folder, *stages, more=""):
        """Turns on these stages alone. `more` goes under [llm]."""
        lines = [f'[llm]\nurl = "{self.url}"\nmodel = "m"\nenabled = false', more]
        lines[1:1] = [f"{stage}.enabled = true" for stage in stages]
        (folder / "snowpr.toml").write_text("\n".join(lines))

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, address)

    def __enter__(self):
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.reply(self.server.listing if self.path == "/v1/models" else Raw(404, {}))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        is_known = self.path == "/v1/chat/completions"
        self.reply(self.server.answer(request) if is_known else Raw(404, {"detail": "Not Found"}))

    def reply(self, raw):
        self.server.headers.append({name.lower(): value for name, value in self.headers.items()})
        if raw is HANG_UP:
            self.close_connection = True
            return
        body = raw.body if isinstance(raw.body, bytes) else json.dumps(raw.body).encode()
        self.send_response(raw.status)
        # The header spares the tests the client's pause before a retry.
        usual = {
            "content-type": "application/json",
            "content-length": len(body),
            "retry-after-ms": 1,
        }
        for name, value in (usual | raw.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    with Path("started").open("a") as file:
        print(os.getpid(), os.environ["VLLM_NO_USAGE_STATS"], *sys.argv[1:], file=file)
    served = Scripted(int(sys.argv[sys.argv.index("--port") + 1]))
    if "--hang" in sys.argv:
        served.script(lambda request: (Path("asked").touch(), os.read(os.pipe()[0], 1)))
    served.serve_forever()
