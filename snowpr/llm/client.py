"""One endpoint. The openai client retries rate limits, 5xx and time-outs."""

import json
import os
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from threading import Event, Lock, Semaphore, Thread
from typing import TYPE_CHECKING, TypeVar

from snowpr.config.llm import Endpoint, is_loopback
from snowpr.errors import MISSHAPEN, InputError, MachineError, NoAnswer, SnowPRError, Stopped
from snowpr.llm.completions import failure_in, reply_in
from snowpr.llm.messages import Body, Message, Reply
from snowpr.records.opinion import Usage

if TYPE_CHECKING:
    import httpx2
    import openai

T = TypeVar("T")

USUAL_CONTEXT = 32_768
# A server that fails so often, for so long, is taken to be down. The rest then fail at once.
_MOST_FAILURES = 20
_OUTAGE_SECONDS = 60
_LONGEST_COMPLAINT = 300
# The client would add OpenAI's settings from the environment, and facts about this machine.
_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}
_OVERFLOW = re.compile(
    r"maximum (context|model) length|context.(size|length|window)|(prompt|input) is too long", re.I
)
_TOOL_FLAGS = re.compile(r"--(?:enable-auto-tool-choice|tool-call-parser|jinja)")
_UNPAID = re.compile(
    r"credit balance|insufficient.(balance|credit|funds|quota)|(usage|spend\w*).(limit|cap)", re.I
)
# It is about how a history is sent, and not about anything that the model wrote.
_UNECHOED = re.compile(r"thought.signature|reasoning.(content|details)", re.I)
_OPTIONAL = re.compile("response_format|max_tokens|temperature")
_AGAIN = "Check the server and [llm] in snowpr.toml, then run the same command again."


class Overflow(Exception):
    """The request does not fit the model's context."""


class Refused(NoAnswer):
    """The server is up, and will not take this one request."""


class Client:
    def __init__(self, settings: Endpoint, url: Callable[[], str], stop: Event) -> None:
        self._settings, self._find_url, self._stop = settings, url, stop
        self._lock, self._slots = Lock(), Semaphore(settings.concurrency)
        self._api: openai.OpenAI | None = None
        self._url = self._key = ""
        self._served: dict[str, int | None] = {}
        """The server's models, each with its context."""
        self.spent = Usage()
        self._failures, self._failing_since = 0, 0.0
        self._down: NoAnswer | None = None

    def close(self) -> None:
        if self._api:
            self._api.close()

    @property
    def context(self) -> int:
        if self._settings.context:
            return self._settings.context
        self._connect()
        # llama.cpp serves its one model under any name.
        only = next(iter(self._served.values())) if len(self._served) == 1 else None
        return self._served.get(str(self._settings.model)) or only or USUAL_CONTEXT

    def most_output(self, context: int) -> int:
        return min(self._settings.max_tokens, context // 4)

    def body(self, messages: Sequence[Message], options: Body, most: int | None = None) -> Body:
        settings = self._settings
        body = {
            "model": settings.model,
            "messages": [one.wire for one in messages],
            "max_tokens": most or self.most_output(self.context),
            "temperature": settings.temperature,
            **options,
        }
        return {k: value for k, value in body.items() if k not in settings.omit} | settings.extra

    def complete(self, body: Body) -> Reply | None:
        """None if what came back is no completion."""
        import openai

        api = self._connect()
        try:
            # `create` would spend longer on checking our types than all else that we do.
            send = partial(api.post, "/chat/completions", body=body, cast_to=bytes)
            content = self._waiting(send)
        except openai.APIError as error:
            if _is_overflow(error):
                raise Overflow from error
            failure = self._explain(error)
            if isinstance(failure, NoAnswer) and _is_passing(error):
                self._count(failure)
            raise failure from error
        self._failures, self._down = 0, None
        try:
            reply = reply_in(json.loads(content), body)
        except MISSHAPEN:
            reply = None
        with self._lock:
            self.spent += reply.usage if reply else Usage(requests=1)
        return reply

    def _count(self, failure: NoAnswer) -> None:
        with self._lock:
            self._failing_since = self._failing_since if self._failures else time.monotonic()
            self._failures += 1
            is_long = time.monotonic() - self._failing_since >= _OUTAGE_SECONDS
            if is_long and self._failures >= _MOST_FAILURES:
                self._down = failure

    def _connect(self) -> "openai.OpenAI":
        with self._lock:
            if not (self._api or self._down):
                try:
                    self._api = self._open()
                except MachineError as error:
                    self._down = NoAnswer(error.message, error.remedy)
        if self._down:
            raise NoAnswer(self._down.message, self._down.remedy)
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
                event_hooks={"request": [self._sign], "response": [_unmask]},
            ),
        )
        try:
            self._served = _contexts(self._waiting(partial(api.get, "/models", cast_to=bytes)))
        except openai.APIError as error:
            # Not every server lists its models. But to guess the context of one that is only busy
            # would cut diffs for nothing.
            is_away = isinstance(error, openai.APIConnectionError)
            if is_away or (_is_passing(error) and not settings.context):
                api.close()
                raise self._explain(error) from error
        return api

    def _sign(self, request: "httpx2.Request") -> None:
        for name in set(request.headers) - _HEADERS:
            del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"

    def _waiting(self, send: Callable[[], T]) -> T:
        """Sends from a thread that nobody has to wait for after Ctrl-C."""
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
            return NoAnswer(f"{server} cannot be reached: {self._said(error.__cause__)}.", _AGAIN)
        body = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        said = (
            f"{server} answered {error.status_code}: {self._said(failure_in(error.body) or body)}."
        )
        if error.status_code in (401, 403):
            remedy = "Name the variable that holds its key with `key_variable` under [llm]."
            name = settings.key_variable
            return InputError(said, f"Check the key in {name}." if name else remedy)
        if error.status_code == 402 or (not _is_passing(error) and _UNPAID.search(said)):
            return InputError(said, "Pay into its account, then run the same command again.")
        if error.status_code in (404, 405) or error.status_code < 400:
            served = f" It serves {', '.join(list(self._served)[:8])}." if self._served else ""
            return InputError(said + served, "Check `model`, and `url`, which usually ends in /v1.")
        if not _is_passing(error) and (flags := _TOOL_FLAGS.findall(said)):
            return InputError(
                said, f"Start it with {' and '.join(flags)}, or add that to `serve_options`."
            )
        refused = error.status_code < 429 and _OPTIONAL.search(said)
        is_servers = _is_passing(error) or _UNECHOED.search(str(error.body))
        return (NoAnswer if is_servers else Refused)(
            said, f"`omit` under [llm] can leave out {refused[0]}." if refused else _AGAIN
        )

    def _said(self, what: object) -> str:
        text = " ".join(str(what or "no reason").split())
        text = text.replace(self._key, "…") if self._key else text
        return text[:_LONGEST_COMPLAINT].rstrip(".")


def read_key(variable: str | None) -> str:
    key = os.environ.get(variable, "").strip() if variable else ""
    if variable and not (key and key.isascii() and key.isprintable()):
        fault = "holds characters that no key has" if key else "is not set"
        raise InputError(
            f"{variable}, which `key_variable` under [llm] names, {fault}.",
            "Put the server's key in it.",
        )
    return key


def _is_passing(error: "openai.APIError") -> bool:
    """Whether it is about the server's state, and not about one request."""
    status = getattr(error, "status_code", 500)
    return status in (408, 429) or (status >= 500 and status != 501)


def _is_overflow(error: "openai.APIError") -> bool:
    status = getattr(error, "status_code", None)
    return status == 413 or (status in (400, 422) and bool(_OVERFLOW.search(str(error.body))))


def _contexts(listing: bytes) -> dict[str, int | None]:
    """By vLLM's name for the length, or llama.cpp's."""
    try:
        rows = json.loads(listing)["data"]
        lengths = (row.get("max_model_len") or (row.get("meta") or {}).get("n_ctx") for row in rows)
        return {str(row["id"]): n and int(n) for row, n in zip(rows, lengths, strict=True)}
    except (ValueError, LookupError, TypeError, AttributeError):
        return {}


def _unmask(response: "httpx2.Response") -> None:
    """Gives a failure that came with 200 its due status, so that it is retried like any other."""
    if response.status_code == 200 and response.request.method == "POST":
        with suppress(*MISSHAPEN):
            if failure := failure_in(json.loads(response.read())):
                response.status_code = 400 if _OVERFLOW.search(failure) else 502
