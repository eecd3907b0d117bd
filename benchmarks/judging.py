"""Judges 4,218 candidates of the synthetic monorepo, against a server with a fixed latency.

Usage: .venv/bin/python benchmarks/judging.py FOLDER [SECONDS]

The ideal time is that of the requests alone, 64 at once. The measured one is the whole command's.
It exits with 1 if a target is missed.
"""

import asyncio
import json
import math
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread

from measuring import SNOWPR, Targets, cost

from mining import monorepo

CANDIDATES, CONCURRENCY = 4218, 64
ANSWER = {"reasoning": "Plain. " * 40, "objections": [], "hardness": 3, "gradeability": 4}
MESSAGE = {"content": json.dumps(ANSWER | {"difficulty": "medium"})}
COMPLETION = {
    "choices": [{"message": MESSAGE, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 2000, "completion_tokens": 100},
}
LISTING = {"data": [{"id": "fixed", "max_model_len": 32768}]}


class Server:
    def __init__(self, latency: float) -> None:
        self.latency, self.requests, self.waiting, self.most = latency, 0, 0, 0
        loop = asyncio.new_event_loop()
        started = asyncio.start_server(self._talk, "127.0.0.1", 0, backlog=256)
        self._server = loop.run_until_complete(started)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}/v1"
        Thread(target=loop.run_forever, daemon=True).start()

    async def _talk(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := await reader.readuntil(b"\r\n\r\n"):
                self.requests += 1
                if length := re.search(rb"(?i)content-length: (\d+)", head):
                    await reader.readexactly(int(length[1]))
                    self.waiting += 1
                    self.most = max(self.most, self.waiting)
                    await asyncio.sleep(self.latency)
                    self.waiting -= 1
                body = json.dumps(COMPLETION if length else LISTING).encode()
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
        writer.close()


def ask(repository: Path, *words: object) -> dict:
    line = [*SNOWPR, *map(str, words), "--json"]
    return json.loads(subprocess.check_output(line, cwd=repository, stderr=subprocess.DEVNULL))


def mine_enough(repository: Path) -> None:
    shutil.rmtree((repository / ".snowpr").resolve(), ignore_errors=True)
    last = found = 0
    while found < CANDIDATES:
        last += CANDIDATES - found
        found = ask(repository, "mine", "--last", last)["candidates"]


def main() -> None:
    folder, targets = Path(sys.argv[1]).resolve(), Targets()
    repository, server = monorepo(folder), Server(float(sys.argv[2]) if sys.argv[2:] else 1)
    mine_enough(repository)
    config = folder / "judging.toml"
    config.write_text(f'[llm]\nurl = "{server.url}"\nmodel = "fixed"\nconcurrency = {CONCURRENCY}')
    line = [*SNOWPR, "--config", config, "judge"]

    first, sent = cost(line, repository), server.requests
    second, judged = cost(line, repository), ask(repository, "status")["judged"]
    ideal = math.ceil(CANDIDATES / CONCURRENCY) * server.latency
    print(f"{first.seconds:.1f} s ({first.cpu:.1f} of CPU), against an ideal {ideal:.1f} s")
    print(f"the second run took {second.seconds:.1f} s")
    targets.at_most("candidates not judged", CANDIDATES - judged, 0)
    targets.at_most("requests at once", server.most, CONCURRENCY)
    targets.at_most("time, as a multiple of the ideal", first.seconds / ideal, 1.15)
    targets.at_most("largest process, MB", first.megabytes, 500)
    targets.at_most("requests of the second run", server.requests - sent, 0)
    sys.exit(targets.missed > 0)


if __name__ == "__main__":
    main()
