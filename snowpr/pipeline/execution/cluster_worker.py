"""What runs on a cluster's worker: it keeps a copy of the tasks' trees, and runs jobs on them."""

import logging
import os
import pickle
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Any

from snowpr import logs
from snowpr.benchmark.machine import LocalMachine
from snowpr.benchmark.source import TaskSource
from snowpr.config import Config
from snowpr.config.secrets import command_secrets
from snowpr.errors import InputError, Stopped
from snowpr.git.store import Store
from snowpr.pipeline.execution.workers import Job
from snowpr.plugins import PluginFailed, blaming_plugins
from snowpr.records.release import ObjectFormat
from snowpr.records.task import Task
from snowpr.redaction import secrets_among
from snowpr.storage import cache_folder
from snowpr.storage.data import DataFiles
from snowpr.storage.files import write_atomically
from snowpr.storage.scratch import scratch_folder

_folders: dict[str, tuple[Path, ExitStack]] = {}
"""By client, the temporary folder that holds what it has sent."""
_folders_lock = Lock()


class TreesMissing(Exception):
    """The worker has started afresh, and lost what it was sent."""


@dataclass(frozen=True)
class Upload:
    """The git objects that a worker lacks and, the first time, the team's overrides."""

    client: str
    version: str
    object_format: ObjectFormat
    pack: bytes
    overrides: Mapping[str, bytes]
    is_first: bool
    clients: Collection[str]
    """Those that are still connected. A client that was killed leaves its folder behind."""


@dataclass(frozen=True)
class JobRequest:
    """A job, with its task and the settings that it runs under. It holds no key."""

    client: str
    job: Job[Any]
    task: Task
    object_format: ObjectFormat
    config: Config
    root: Path
    hidden: tuple[Path, ...]


class _WorkerLog(logging.Handler):
    """Passes our records on to the worker's own log, with the secrets blanked."""

    def emit(self, record: logging.LogRecord) -> None:
        logging.getLogger("distributed.worker").log(record.levelno, "%s", self.format(record))


_worker_log = _WorkerLog()
_worker_log.setFormatter(logs.RedactingFormatter())


def _start_logging(config: Config) -> None:
    logs.hide(secret for secret in secrets_among(os.environ) if not secret.is_plain)
    logs.hide(command_secrets(config))
    logs.LOGGER.setLevel(logs.LOGGER.level or logging.INFO)
    logs.LOGGER.addHandler(_worker_log)
    logs.LOGGER.propagate = False


def receive(pickled: bytes) -> None:
    upload: Upload = pickle.loads(pickled)
    if (own := metadata.version("snowpr")) != upload.version:
        message = f"A worker has SnowPR {own}, and this is {upload.version}."
        raise InputError(message, "Install the same version on every machine.")
    for gone in _folders.keys() - {*upload.clients}:
        clear(gone)
    with _folders_lock:
        if upload.client not in _folders and not upload.is_first:
            raise TreesMissing
        if upload.client not in _folders:
            stack = ExitStack()
            _folders[upload.client] = (stack.enter_context(scratch_folder()), stack)
        folder, _ = _folders[upload.client]
        for name, content in upload.overrides.items():
            write_atomically(folder / "customize" / name, content)
        if not (store := folder / upload.object_format).exists():
            Store.create(store, upload.object_format, None)
    Store(store, upload.object_format).unpack(upload.pack)


def run_job(pickled: bytes) -> bytes:
    """Returns the job's result, pickled. It is empty if the job was stopped."""
    request: JobRequest = pickle.loads(pickled)
    if request.client not in _folders:
        raise TreesMissing
    folder, _ = _folders[request.client]
    _start_logging(request.config)
    with _cancellation() as stop:
        data = DataFiles(folder / "customize")
        machine = LocalMachine(
            cache_folder(), request.config, data, request.root, request.hidden, stop
        )
        objects = Store(folder / request.object_format, request.object_format).objects
        try:
            with blaming_plugins():
                source = TaskSource(request.task, objects, request.object_format, machine)
                return pickle.dumps(request.job(source))
        except PluginFailed as error:
            # Dask logs this, and sends it to a client that must not learn the worker's secrets.
            raise PluginFailed(logs.without_secrets(error.message), error.remedy) from None
        except Stopped:
            return b""


def clear(client: str) -> None:
    with _folders_lock:
        if entry := _folders.pop(client, None):
            entry[1].close()


@contextmanager
def _cancellation() -> Iterator[Event]:
    """Yields an event that is set when the job is cancelled.

    Dask lets a job run on when nobody wants it any more, and an agent would go on spending.
    """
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
