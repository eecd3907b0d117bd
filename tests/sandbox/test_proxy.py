"""The names here are never looked up: they go to a proxy on loopback, or are refused."""

import socketserver
from threading import Thread

import pytest

from snowpr.sandbox import Access, Command
from snowpr.sandbox.proxy import HostProxy
from tests.sandbox.kinds import kind_named

CLIENT = """
import http.client, sys
for target in sys.argv[1:]:
    line = http.client.HTTPConnection("127.0.0.1", 13128, timeout=20)
    line.set_tunnel(target)
    try:
        line.connect()
        line.sock.sendall(b"ping\\n")
        print(line.sock.recv(100).decode())
    except OSError:
        print("refused")
"""


class Office(socketserver.StreamRequestHandler):
    def handle(self):
        head = b"".join(iter(self.rfile.readline, b"\r\n"))
        self.wfile.write(
            b"HTTP/1.1 200 OK\r\n\r\n" if b"Basic bWU6cEA=" in head else b"HTTP/1.1 407 No\r\n\r\n"
        )
        self.rfile.readline()
        self.wfile.write(head.split()[1])


@pytest.mark.parametrize("name", ["bubblewrap", pytest.param("container", marks=pytest.mark.slow)])
def test_names_and_ports_are_matched_and_the_machines_proxy_is_used(tmp_path, monkeypatch, name):
    kind, python = kind_named(name)
    allowed = ["api.a.invalid:443", "x.b.invalid:443", "c.invalid:8443"]
    refused = [
        "api.a.invalid:22",
        "api.a.invalid.d.invalid:443",
        "b.invalid:443",
        "xb.invalid:443",
        "c.invalid:443",
    ]
    proxy = HostProxy(["api.a.invalid", "*.b.invalid", "c.invalid:8443"])
    with socketserver.TCPServer(("127.0.0.1", 0), Office) as office:
        Thread(target=office.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("https_proxy", f"http://me:p%40@127.0.0.1:{office.server_address[1]}")
        monkeypatch.setenv("no_proxy", "localhost")
        with kind.open(Access((tmp_path,))) as sandbox, proxy.opened(sandbox, python, tmp_path):
            ended = sandbox.run(
                Command([python, "-c", CLIENT, *allowed, *refused], tmp_path, {}, 60)
            )
        office.shutdown()
    assert ended.output.split() == allowed + ["refused"] * 5
    assert list(proxy.refused) == refused
