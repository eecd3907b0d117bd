"""The HTTP client of one endpoint. The openai library retries rate limits, 5xx and time-outs."""

import json
import os
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from threading import Event, Lock, Semaphore, Thread
from typing import TYPE_CHECKING, TypeVar

from snowpr.config.llm import Endpoint, is_loopback
from snowpr.errors import (
    JSON_SHAPE_ERRORS,
    InputError,
    MachineError,
    NoAnswer,
    SnowPRError,
    Stopped,
)
from snowpr.llm.completions import failure_in_body, parse_completion
from snowpr.llm.messages import Body, Message, Reply
from snowpr.records.opinion import Usage

if TYPE_CHECKING:
    import httpx2
    import openai

T = TypeVar("T")

DEFAULT_CONTEXT = 32_768
# A server that fails so often, for so long, is taken to be down. The rest then fail at once.
_MAX_FAILURES = 20
_OUTAGE_SECONDS = 60
_MAX_DETAIL_LENGTH = 300
# The client would add OpenAI's settings from the environment, and facts about this machine.
_ALLOWED_HEADERS = {
    "host",
    "accept",
    "accept-encoding",
    "content-type",
    "content-length",
    "user-agent",
}
_OVERFLOW = re.compile(
    r"maximum (context|model) length|context.(size|length|window)|(prompt|input) is too long", re.I
)
_TOOL_FLAGS = re.compile(r"--(?:enable-auto-tool-choice|tool-call-parser|jinja)")
_UNPAID = re.compile(
    r"credit balance|insufficient.(balance|credit|funds|quota)|(usage|spend\w*).(limit|cap)", re.I
)
# It is about how a history is sent, and not about anything that the model wrote.
_MISSING_ECHO = re.compile(r"thought.signature|reasoning.(content|details)", re.I)
_OPTIONAL_FIELDS = re.compile("response_format|max_tokens|temperature")
_RETRY_REMEDY = "Check the server and [llm] in snowpr.toml, then run the same command again."


class ContextOverflow(Exception):
    """The request does not fit the model's context."""


class RequestRefused(NoAnswer):
    """The server is up, and will not take this one request."""


class BaseClient(ABC):
    """What answers a model's requests, and counts what they cost: a server, or an agent."""

    reads_trees = False
    """Whether it reads the git trees that a request names by itself, and needs no tools for it."""

    def __init__(self, settings: Endpoint, stop: Event) -> None:
        self._settings, self._stop = settings, stop
        self._lock, self._slots = Lock(), Semaphore(settings.concurrency)
        self.spent = Usage()

    def close(self) -> None:  # noqa: B027
        """Frees what it holds between requests."""

    @property
    @abstractmethod
    def context(self) -> int:
        """The model's context length in tokens."""

    def max_output_tokens(self, context: int) -> int:
        return min(self._settings.max_tokens, context // 4)

    @abstractmethod
    def body(
        self, messages: Sequence[Message], options: Body, max_tokens: int | None = None
    ) -> Body:
        """Returns a request, whose digest is the key of its reply in the cache."""

    @abstractmethod
    def complete(self, body: Body) -> Reply | None:
        """Returns the reply to a request, or None if what came back is none."""


class Client(BaseClient):
    """Sends chat requests, limits how many run at once, and explains each failure to the user."""

    def __init__(self, settings: Endpoint, url: Callable[[], str], stop: Event) -> None:
        super().__init__(settings, stop)
        self._find_url = url
        self._api: openai.OpenAI | None = None
        self._url = self._key = ""
        self._contexts_by_model: dict[str, int | None] = {}
        """The context length of each model that the server lists."""
        self._failures, self._failing_since = 0, 0.0
        self._outage: NoAnswer | None = None

    def close(self) -> None:
        if self._api:
            self._api.close()

    @property
    def context(self) -> int:
        """The model's context length in tokens: as configured, as served, or else the default."""
        if self._settings.context:
            return self._settings.context
        self._connect()
        # llama.cpp serves its one model under any name.
        only = None
        if len(self._contexts_by_model) == 1:
            only = next(iter(self._contexts_by_model.values()))
        return self._contexts_by_model.get(str(self._settings.model)) or only or DEFAULT_CONTEXT

    def body(
        self, messages: Sequence[Message], options: Body, max_tokens: int | None = None
    ) -> Body:
        """Returns the JSON body of a chat request."""
        settings = self._settings
        body = {
            "model": settings.model,
            "messages": [message.as_json() for message in messages],
            "max_tokens": max_tokens or self.max_output_tokens(self.context),
            "temperature": settings.temperature,
            **options,
        }
        return {
            key: value for key, value in body.items() if key not in settings.omit
        } | settings.extra

    def complete(self, body: Body) -> Reply | None:
        """Sends a request. Returns None if what came back is not a chat completion."""
        import openai

        api = self._connect()
        try:
            # `create` would spend longer on checking our types than all else that we do.
            send = partial(api.post, "/chat/completions", body=body, cast_to=bytes)
            content = self._send_interruptibly(send)
        except openai.APIError as error:
            if _is_overflow(error):
                raise ContextOverflow from error
            failure = self._explain(error)
            if isinstance(failure, NoAnswer) and _is_transient(error):
                self._count_failure(failure)
            raise failure from error
        self._failures, self._outage = 0, None
        try:
            reply = parse_completion(json.loads(content), body)
        except JSON_SHAPE_ERRORS:
            reply = None
        with self._lock:
            self.spent += reply.usage if reply else Usage(requests=1)
        return reply

    def _count_failure(self, failure: NoAnswer) -> None:
        with self._lock:
            self._failing_since = self._failing_since if self._failures else time.monotonic()
            self._failures += 1
            is_long = time.monotonic() - self._failing_since >= _OUTAGE_SECONDS
            if is_long and self._failures >= _MAX_FAILURES:
                self._outage = failure

    def _connect(self) -> "openai.OpenAI":
        with self._lock:
            if not (self._api or self._outage):
                try:
                    self._api = self._open()
                except MachineError as error:
                    self._outage = NoAnswer(error.message, error.remedy)
        if self._outage:
            raise NoAnswer(self._outage.message, self._outage.remedy)
        assert self._api
        return self._api

    def _open(self) -> "openai.OpenAI":
        import openai

        settings = self._settings
        self._key, self._url = read_key(settings.key_variable), self._find_url()
        api = openai.OpenAI(
            base_url=self._url,
            api_key=self._key or "none",
            max_retries=settings.retries,
            timeout=openai.Timeout(settings.timeout, connect=min(settings.timeout, 10)),
            # Neither a redirect nor a proxy may take the code somewhere that nobody named.
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                trust_env=not is_loopback(self._url),
                event_hooks={"request": [self._set_headers], "response": [_restore_error_status]},
            ),
        )
        try:
            self._contexts_by_model = _contexts(
                self._send_interruptibly(partial(api.get, "/models", cast_to=bytes))
            )
        except openai.APIError as error:
            # Not every server lists its models. But to guess the context of one that is only busy
            # would cut diffs for nothing.
            is_unreachable = isinstance(error, openai.APIConnectionError)
            if is_unreachable or (_is_transient(error) and not settings.context):
                api.close()
                raise self._explain(error) from error
        return api

    def _set_headers(self, request: "httpx2.Request") -> None:
        for name in set(request.headers) - _ALLOWED_HEADERS:
            del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"

    def _send_interruptibly(self, send: Callable[[], T]) -> T:
        """Sends from a daemon thread, so that Ctrl-C need not wait for the reply."""
        future: Future[T] = Future()

        def run() -> None:
            try:
                with self._slots:
                    if not self._stop.is_set():
                        future.set_result(send())
            except BaseException as error:
                future.set_exception(error)

        Thread(target=run, daemon=True).start()
        while not self._stop.is_set():
            if wait([future], timeout=0.2).done:
                return future.result()
        raise Stopped

    def _explain(self, error: "openai.APIError") -> SnowPRError:
        import openai

        settings, server = self._settings, f"The model server at {self._url}"
        if isinstance(error, openai.APITimeoutError):
            return NoAnswer(
                f"{server} did not answer in time.",
                f"Raise `timeout` ({settings.timeout:g} s) or lower `concurrency` under [llm].",
            )
        if not isinstance(error, openai.APIStatusError):
            return NoAnswer(
                f"{server} cannot be reached: {self._detail(error.__cause__)}.", _RETRY_REMEDY
            )
        body = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        detail = self._detail(failure_in_body(error.body) or body)
        message = f"{server} answered {error.status_code}: {detail}."
        if error.status_code in (401, 403):
            remedy = "Name the variable that holds its key with `key_variable` under [llm]."
            name = settings.key_variable
            return InputError(message, f"Check the key in {name}." if name else remedy)
        if error.status_code == 402 or (not _is_transient(error) and _UNPAID.search(message)):
            return InputError(message, "Pay into its account, then run the same command again.")
        if error.status_code in (404, 405) or error.status_code < 400:
            served = ""
            if self._contexts_by_model:
                served = f" It serves {', '.join(list(self._contexts_by_model)[:8])}."
            return InputError(
                message + served, "Check `model`, and `url`, which usually ends in /v1."
            )
        if not _is_transient(error) and (flags := _TOOL_FLAGS.findall(message)):
            return InputError(
                message, f"Start it with {' and '.join(flags)}, or add that to `serve_options`."
            )
        field = error.status_code < 429 and _OPTIONAL_FIELDS.search(message)
        is_servers_fault = _is_transient(error) or _MISSING_ECHO.search(str(error.body))
        return (NoAnswer if is_servers_fault else RequestRefused)(
            message, f"`omit` under [llm] can leave out {field[0]}." if field else _RETRY_REMEDY
        )

    def _detail(self, reason: object) -> str:
        """Returns a server's text as one short line, without the API key."""
        text = " ".join(str(reason or "no reason").split())
        text = text.replace(self._key, "…") if self._key else text
        return text[:_MAX_DETAIL_LENGTH].rstrip(".")


def read_key(variable: str | None) -> str:
    key = os.environ.get(variable, "").strip() if variable else ""
    if variable and not (key and key.isascii() and key.isprintable()):
        fault = "holds characters that no key has" if key else "is not set"
        raise InputError(
            f"{variable}, which `key_variable` under [llm] names, {fault}.",
            "Put the server's key in it.",
        )
    return key


def _is_transient(error: "openai.APIError") -> bool:
    """Whether the error is about the server's state, and not about one request."""
    status = getattr(error, "status_code", 500)
    return status in (408, 429) or (status >= 500 and status != 501)


def _is_overflow(error: "openai.APIError") -> bool:
    status = getattr(error, "status_code", None)
    return status == 413 or (status in (400, 422) and bool(_OVERFLOW.search(str(error.body))))


def _contexts(listing: bytes) -> dict[str, int | None]:
    """Reads each model's context length from `/models`, under vLLM's key or llama.cpp's."""
    try:
        rows = json.loads(listing)["data"]
        lengths = (row.get("max_model_len") or (row.get("meta") or {}).get("n_ctx") for row in rows)
        return {
            str(row["id"]): length and int(length)
            for row, length in zip(rows, lengths, strict=True)
        }
    except JSON_SHAPE_ERRORS:
        return {}


def _restore_error_status(response: "httpx2.Response") -> None:
    """Gives an error status to a failure that came with 200, so that it is retried."""
    if response.status_code == 200 and response.request.method == "POST":
        with suppress(*JSON_SHAPE_ERRORS):
            if failure := failure_in_body(json.loads(response.read())):
                response.status_code = 400 if _OVERFLOW.search(failure) else 502
