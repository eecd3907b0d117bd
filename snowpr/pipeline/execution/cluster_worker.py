"""A cluster worker's side: its copy of the tasks' trees, and running a job on them."""

import pickle
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Any

from snowpr.benchmark.machine import Machine
from snowpr.benchmark.source import Source
from snowpr.config import Config
from snowpr.errors import InputError, Stopped
from snowpr.git.store import Store
from snowpr.pipeline.execution.workers import Job
from snowpr.records.release import ObjectFormat
from snowpr.records.task import Task
from snowpr.storage import cache_folder
from snowpr.storage.data import Data
from snowpr.storage.files import write_atomically
from snowpr.storage.scratch import scratch_folder

_depots: dict[str, tuple[Path, ExitStack]] = {}
"""By client."""
_stocking = Lock()


class Unstocked(Exception):
    """The worker has started afresh, and lost what it was sent."""


@dataclass(frozen=True)
class Parcel:
    client: str
    version: str
    object_format: ObjectFormat
    pack: bytes
    overrides: Mapping[str, bytes]
    is_first: bool
    clients: Collection[str]
    """Those that are still connected. A client that was killed leaves its depot behind."""


@dataclass(frozen=True)
class Order:
    client: str
    job: Job[Any]
    task: Task
    object_format: ObjectFormat
    config: Config
    root: Path
    hidden: tuple[Path, ...]


def stock(pickled: bytes) -> None:
    parcel: Parcel = pickle.loads(pickled)
    if (own := metadata.version("snowpr")) != parcel.version:
        message = f"A worker has SnowPR {own}, and this is {parcel.version}."
        raise InputError(message, "Install the same version on every machine.")
    for gone in _depots.keys() - {*parcel.clients}:
        clear(gone)
    with _stocking:
        if parcel.client not in _depots and not parcel.is_first:
            raise Unstocked
        if parcel.client not in _depots:
            stack = ExitStack()
            _depots[parcel.client] = (stack.enter_context(scratch_folder()), stack)
        folder, _ = _depots[parcel.client]
        for name, content in parcel.overrides.items():
            write_atomically(folder / "customize" / name, content)
        if not (place := folder / parcel.object_format).exists():
            Store.create(place, parcel.object_format, None)
    Store(place, parcel.object_format).unpack(parcel.pack)


def carry_out(pickled: bytes) -> bytes:
    order: Order = pickle.loads(pickled)
    if order.client not in _depots:
        raise Unstocked
    folder, _ = _depots[order.client]
    with _cancellation() as stop:
        data = Data(folder / "customize")
        machine = Machine(cache_folder(), order.config, data, order.root, order.hidden, stop)
        objects = Store(folder / order.object_format, order.object_format).objects
        try:
            return pickle.dumps(
                order.job(Source(order.task, objects, order.object_format, machine))
            )
        except Stopped:
            return b""


def clear(client: str) -> None:
    with _stocking:
        if depot := _depots.pop(client, None):
            depot[1].close()


@contextmanager
def _cancellation() -> Iterator[Event]:
    """Dask lets a task run on when nobody wants it any more, and an agent would go on spending."""
    from distributed import get_worker

    worker, stop = get_worker(), Event()
    state = worker.state.tasks[worker.get_current_task()]

    def watch() -> None:
        while not stop.wait(0.5):
            if state.state == "cancelled" or worker.status.name in ("closing", "closed"):
                stop.set()

    Thread(target=watch, daemon=True).start()
    try:
        yield stop
    finally:
        stop.set()
