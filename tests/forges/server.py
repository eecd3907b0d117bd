"""A loopback server that gives the replies which GitHub documents for one repository."""

import json
import re
from collections import namedtuple
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

Request = namedtuple("Request", "path query headers")


class FakeGitHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pulls, self.commits, self.issues = {}, {}, {}
        self.requests = []
        self.faults = {}
        """By the number of a request, from 1: the status, headers and body that it gets."""
        self.clock = datetime(2025, 7, 1, tzinfo=UTC)
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def add(self, number, commit, title="", body=None, labels=(), subjects=(), merged=True):
        self.clock += timedelta(minutes=1)
        moment = f"{self.clock:%Y-%m-%dT%H:%M:%SZ}"
        self.pulls[number] = {
            "number": number,
            "title": title,
            "body": body,
            "labels": [{"name": name} for name in labels],
            "updated_at": moment,
            "merged_at": moment if merged else None,
            "merge_commit_sha": commit,
        }
        self.commits[number] = [{"commit": {"message": one}, "parents": [{}]} for one in subjects]

    def answer(self, request):
        route = request.path.removeprefix("/api/v3/repos/acme/shop/")
        size, page = (int(request.query.get(key, n)) for key, n in (("per_page", 30), ("page", 1)))
        part = slice((page - 1) * size, page * size)
        if route == "pulls":
            rows = sorted(self.pulls.values(), key=lambda row: row["updated_at"], reverse=True)
            return 200, {}, rows[part]
        if match := re.fullmatch(r"pulls/(\d+)/commits", route):
            return 200, {}, self.commits[int(match[1])][part]
        if (match := re.fullmatch(r"issues/(\d+)", route)) and int(match[1]) in self.issues:
            return 200, {}, self.issues[int(match[1])]
        return 404, {}, {"message": "Not Found"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        parts = urlsplit(self.path)
        request = Request(parts.path, dict(parse_qsl(parts.query)), self.headers)
        self.server.requests.append(request)
        fault = self.server.faults.get(len(self.server.requests))
        status, headers, body = fault or self.server.answer(request)
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(content)}
        for name, value in (usual | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
