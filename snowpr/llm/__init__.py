"""Models behind any endpoint that the openai client can speak to."""

from contextlib import ExitStack
from functools import partial
from threading import Event, Lock
from typing import Self

from snowpr.config.llm import Endpoint, Llm, ModelRole
from snowpr.errors import MachineError
from snowpr.llm.client import Client
from snowpr.llm.model import Model
from snowpr.llm.prompts import Prompt
from snowpr.llm.replies import Replies
from snowpr.llm.serving import command_of, serving
from snowpr.progress import Progress
from snowpr.records.base import digest
from snowpr.storage import Home
from snowpr.storage.data import Data


class Models:
    """The models of one command. Nothing is started or asked until a reply is needed."""

    def __init__(self, llm: Llm, home: Home, data: Data, stop: Event, progress: Progress) -> None:
        self._llm, self._home, self._data = llm, home, data
        self._stop, self._progress = stop, progress
        self._making, self._starting = Lock(), Lock()
        self._models: dict[ModelRole, Model] = {}
        self._server = ExitStack()
        self._served: dict[tuple[object, ...], str | MachineError] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for model in self._models.values():
            model.client.close()
        self._server.close()

    def of(self, stage: ModelRole) -> Model:
        with self._making:
            if stage not in self._models:
                settings = self._llm.of(stage)
                client = Client(settings, partial(self._url, settings), self._stop)
                server = digest(settings.url, settings.serve, settings.serve_options)
                replies = Replies(self._home.replies, digest(stage, settings.model)[:16], server)
                self._models[stage] = Model(settings, Prompt(self._data, stage), client, replies)
            return self._models[stage]

    def _url(self, settings: Endpoint) -> str:
        """Stages run one after another, and one server at a time has the GPUs."""
        if not settings.serve:
            return str(settings.url)
        wanted = (settings.url, *command_of(settings))
        with self._starting:
            if wanted not in self._served:
                self._server.close()
                started = serving(settings, self._home, self._stop, self._progress)
                try:
                    self._served = {wanted: self._server.enter_context(started)}
                except MachineError as error:
                    self._served = {wanted: error}
            if isinstance(url := self._served[wanted], MachineError):
                raise url
            return url
