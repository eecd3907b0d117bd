"""The language models that stages use, behind an OpenAI-compatible endpoint or an agent."""

from contextlib import ExitStack
from functools import partial
from threading import Event, Lock
from typing import Self

from snowpr.config.llm import Endpoint, Llm, ModelRole
from snowpr.errors import MachineError
from snowpr.llm.agent_client import AgentClient, OpenAgent
from snowpr.llm.client import BaseClient, Client
from snowpr.llm.model import Model
from snowpr.llm.prompts import Prompt
from snowpr.llm.replies import ReplyCache
from snowpr.llm.serving import server_command, serving
from snowpr.progress import Progress
from snowpr.records.base import digest
from snowpr.storage import BenchmarkHome
from snowpr.storage.data import DataFiles


class Models:
    """Gives each role its model during one command. Nothing starts until a reply is needed."""

    def __init__(
        self,
        llm: Llm,
        home: BenchmarkHome,
        data: DataFiles,
        stop: Event,
        progress: Progress,
        open_agent: OpenAgent | None = None,
    ) -> None:
        """`open_agent` is given from above, since agents run in a higher layer."""
        self._llm, self._home, self._data = llm, home, data
        self._stop, self._progress, self._open_agent = stop, progress, open_agent
        self._models_lock, self._server_lock = Lock(), Lock()
        self._models: dict[ModelRole, Model] = {}
        self._server = ExitStack()
        self._served_urls: dict[tuple[object, ...], str | MachineError] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for model in self._models.values():
            model.client.close()
        self._server.close()

    def of(self, role: ModelRole) -> Model:
        with self._models_lock:
            if role not in self._models:
                self._models[role] = self._new_model(role)
            return self._models[role]

    def _new_model(self, role: ModelRole) -> Model:
        settings = self._llm.of(role)
        client: BaseClient
        if settings.agent:
            assert self._open_agent
            agent, prompt = self._open_agent(settings.agent, self.url), Prompt(self._data, "agent")
            settings = settings.replace(model=agent.label)
            client = AgentClient(settings, agent, prompt, self._stop)
            server = digest(agent.definition, prompt.digest)
        else:
            client = Client(settings, partial(self.url, settings), self._stop)
            server = digest(settings.url, settings.serve, settings.serve_options)
        replies = ReplyCache(self._home.replies, digest(role, settings.model)[:16], server)
        return Model(settings, Prompt(self._data, role), client, replies)

    def url(self, settings: Endpoint) -> str:
        """Returns the endpoint's URL, and starts its server if the config has `serve`.

        The previous server is stopped first: stages run in turn, and one server at a time has the
        GPUs.
        """
        if not settings.serve:
            return str(settings.url)
        key = (settings.url, *server_command(settings))
        with self._server_lock:
            if key not in self._served_urls:
                self._server.close()
                server = serving(settings, self._home, self._stop, self._progress)
                try:
                    self._served_urls = {key: self._server.enter_context(server)}
                except MachineError as error:
                    self._served_urls = {key: error}
            if isinstance(url := self._served_urls[key], MachineError):
                raise url
            return url
