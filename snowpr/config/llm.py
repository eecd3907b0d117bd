"""[llm], and its table for each stage."""

from typing import Annotated, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from snowpr.config.values import LOOPBACK, Seconds
from snowpr.records.base import Record

ModelRole = Literal[
    "judge", "inspector", "writer", "auditor", "prover", "verifier", "rubric", "pairwise"
]
"""What a model is used for. Each role has its own table under [llm]."""
VLLM = ("vllm", "serve", "{model}", "--host", "127.0.0.1", "--port", "{port}")
# A key or a flag that is meant for one server must not reach another.
_OF_THE_SERVER = {"agent", "url", "serve", "serve_options", "key_variable"}
_OURS = {"model", "messages", "tools", "stream"}


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in LOOPBACK


def _url(url: str) -> str:
    parts = urlsplit(url := url.strip())
    is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    if not is_web or "@" in parts.netloc or not url.isprintable() or " " in url:
        raise ValueError("it must be like http://HOST:PORT/v1, and hold no user or password")
    return url.rstrip("/").removesuffix("/chat/completions")


def variable_name(name: str) -> str:
    if not (name.isidentifier() and name.isupper()):
        raise ValueError("it must be the name of a variable, such as LLM_KEY, and not the key")
    return name


def _preset(value: object) -> object:
    if isinstance(value, str) and value != "vllm":
        raise ValueError('it must be "vllm", or a command as a list of words')
    return VLLM if value == "vllm" else value


class Endpoint(Record):
    """A model, and the server or the agent that answers for it."""

    agent: Annotated[str, Field(min_length=1)] | None = None
    """The name of an agent under `[agents]`, which answers instead of a server."""
    url: Annotated[str, AfterValidator(_url)] | None = None
    """The address of a server with OpenAI's chat protocol, such as `http://HOST:PORT/v1`."""
    model: Annotated[str, Field(pattern=r"^[^\s-]")] | None = None
    """The model's name on that server."""
    key_variable: Annotated[str, AfterValidator(variable_name)] | None = None
    """The environment variable that holds the key. `OPENAI_API_KEY` is used only if named here."""
    serve: Annotated[tuple[str, ...], BeforeValidator(_preset)] = ()
    """Has SnowPR start the server: `"vllm"`, or a command in which `{port}` and `{model}` are
    filled in. With a loopback `url`, the port is that one."""
    serve_options: tuple[str, ...] = ()
    """More arguments for that command."""
    start_timeout: Seconds = 1800
    """Seconds for that server to load."""
    enabled: bool = True
    """`false` skips the stage."""
    concurrency: int = Field(default=8, ge=1, le=512)
    """Requests at once, up to 512. The auditor runs tests, so it goes by `--jobs` instead."""
    timeout: Annotated[Seconds, Field(le=86_400)] = 600
    """Seconds of silence after which a request is given up."""
    retries: int = Field(default=3, ge=0, le=10)
    """How often a request that failed is sent again."""
    context: int | None = Field(default=None, ge=2048)
    """The context size in tokens. A lower one saves cost on large changes. The default is what vLLM
    or llama.cpp reports, and 32,768 for other servers."""
    max_tokens: PositiveInt = 16_384
    """The limit for one reply with its reasoning. It never gets over a quarter of the context."""
    temperature: float = Field(default=0.6, ge=0, le=2)
    """The sampling temperature."""
    extra: dict[str, JsonValue] = {}
    """More fields for each request, such as `{ reasoning_effort = "low" }`."""
    omit: tuple[Literal["max_tokens", "temperature", "response_format"], ...] = ()
    """The request fields that your server refuses."""

    @model_validator(mode="after")
    def _can_be_reached(self) -> Self:
        for key in ("url", "serve", "model", "key_variable") if self.agent else ():
            if getattr(self, key):
                raise ValueError(f"`agent` brings its own model, so it cannot go with `{key}`")
        for key in sorted(_OURS & self.extra.keys()):
            raise ValueError(f"`extra` cannot set `{key}`")
        if self.serve and self.url and not (is_loopback(self.url) and urlsplit(self.url).port):
            raise ValueError("with `serve`, leave `url` out or give 127.0.0.1 and a port")
        if self.serve and not self.url and "{port}" not in "".join(self.serve + self.serve_options):
            raise ValueError("`serve` must tell its server to listen on {port}")
        return self

    @property
    def is_on(self) -> bool:
        return self.enabled and bool(self.url or self.serve or self.agent)

    def over(self, parent: "Endpoint") -> Self:
        """With what it leaves out taken from `parent`."""
        inherited = Endpoint.model_fields.keys() & parent.model_fields_set - self.model_fields_set
        if self.url or self.serve or self.agent:
            inherited -= _OF_THE_SERVER
        return self.replace(**{key: getattr(parent, key) for key in inherited})


class Inspector(Endpoint):
    """The model that reads the code around a candidate."""

    steps: PositiveInt = 20
    """The most replies for one candidate."""
    tokens: PositiveInt = 400_000
    """The most input and output tokens for one candidate, summed over all steps."""


class Writer(Endpoint):
    """The model that writes descriptions."""

    revisions: NonNegativeInt = 3
    """How often it may revise a description that fails the text checks."""
    specification: bool = False
    """Also writes the variant `specification`, which spells out every edge case that is tested."""


class Auditor(Endpoint):
    """The model that attacks a task with patches of its own."""

    steps: PositiveInt = 30
    """The most replies for one task."""
    tokens: PositiveInt = 800_000
    """The most input and output tokens for one task, summed over all steps."""
    patches: PositiveInt = 6
    """The most patches that it may have graded for one task."""


class Prover(Endpoint):
    """The model that explains why blind solutions failed, and repairs an unfair task."""

    steps: PositiveInt = 15
    """The most replies for ten failures of one task."""
    tokens: PositiveInt = 400_000
    """The most input and output tokens for those, summed over all steps."""
    repairs: int = Field(default=2, ge=0, le=4)
    """How often it may repair one task, up to 4. With 0, it only says which tasks are unfair."""


class Verifier(Endpoint):
    """The model that gives each hardened test its second reading."""

    steps: PositiveInt = 10
    """The most replies for one test."""
    tokens: PositiveInt = 200_000
    """The most input and output tokens for one test, summed over all steps."""


class Llm(Endpoint):
    """The model for every stage. A stage's own table can override any key."""

    judge: Endpoint = Endpoint()
    """The model that scores candidates."""
    inspector: Inspector = Inspector()
    writer: Writer = Writer()
    auditor: Auditor = Auditor()
    prover: Prover = Prover()
    verifier: Verifier = Verifier()
    rubric: Endpoint = Endpoint()
    """The model that answers a checklist's questions."""
    pairwise: Endpoint = Endpoint()
    """The model that compares two submissions."""

    def of(self, stage: ModelRole) -> Endpoint:
        """Returns a stage's settings. An agent's name stands for that of its model."""
        settings: Endpoint = getattr(self, stage).over(self)
        return settings.replace(model=settings.agent) if settings.agent else settings

    @model_validator(mode="after")
    def _names_its_models(self) -> Self:
        for stage in get_args(ModelRole):
            if self.of(stage).is_on and not self.of(stage).model:
                raise ValueError(f"the {stage} has a server and no `model`")
            if (agent := self.of(stage).agent) and getattr(self, stage).model:
                raise ValueError(
                    f"the {stage} has a `model`, but the agent {agent} brings its own. "
                    "Give it another `agent`, or a `url`"
                )
        return self
