"""Blanking secrets in what SnowPR keeps or shows."""

import base64
import json
import os
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import quote, unquote

_SWITCH = re.compile(r"(?is).{0,2}|true|false|yes|off|none|null")
_PLAIN = re.compile(r"[A-Za-z]{1,15}|[\d.]{1,15}")
_SENSITIVE = re.compile(
    r"(?i)(keys?|token|secrets?|passw(or)?d|pass(phrase)?|_pwd|credentials?|auth(orization)?)"
    r"(?![a-z])"
)
_USER_INFO = re.compile(r"(?<=://)(?:[^\s/\"<>:]*:[^\s/\"<>]+|[\w.%-]{16,})(?=@)")
_TOKEN = re.compile(r"[\w+/=.-]{32,}")
_URL_USER_OR_QUERY = re.compile(r"(?<=://)[^\s/]+(?=@)|(?<=[\w/]\?)[\w.-]+=[^\s\"']*")
# A name before its value, as in `NAME=`, `Name: `, `"name":` and `--name value`.
_NAME = re.compile(r"""(?<![\w.-])(?:([\w.-]+)(?:=|: |["']:)|(--[\w-]+) (?!-))""")
_CARRIES_A_SECRET = re.compile(r"(?i)headers?$|cookie")
_BEARER = re.compile(r"(?i)(?<=\bbearer )\S+")
_LONG = 8
_PIECE = 16


@dataclass(frozen=True)
class Secret:
    name: str
    """What stands in its place, in brackets."""
    value: str

    @property
    def is_plain(self) -> bool:
        """Whether it is a word or a number, which any text may hold by chance."""
        return bool(_PLAIN.fullmatch(self.value))

    def blank(self, content: bytes) -> bytes:
        mark = os.fsencode(f"[{self.name}]")
        for form in self._forms:
            if form not in content:
                continue
            if len(form) < _LONG:
                # Only as a word of its own, which in JSON may follow an escaped line break.
                word = rb"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))%b(?![A-Za-z0-9])" % re.escape(form)
                content = re.sub(word, lambda _: mark, content)
            else:
                content = content.replace(form, mark)
        return content

    @cached_property
    def _forms(self) -> list[bytes]:
        """The ways in which programs print it, the longest first."""
        value = self.value
        lines = (line for line in map(str.strip, value.splitlines()) if len(line) >= _LONG)
        texts = {value, *lines, repr(value)[1:-1], quote(os.fsencode(value), safe="")}
        texts |= {value.replace("'", "'\\''"), value.replace("'", "'\"'\"'")}
        texts.add(re.sub(r'["$`\\]', r"\\\g<0>", value))
        # An event of a harness is JSON, and may hold a tool's result that was JSON already.
        for _ in range(2):
            texts |= {json.dumps(x, ensure_ascii=y)[1:-1] for x in texts for y in (True, False)}
        texts.add(value.replace("/", "\\/"))
        if _TOKEN.fullmatch(value):
            # A limit on length, or a terminal's width, can cut a key in two.
            texts |= {value[at : at + _PIECE] for at in range(0, len(value) - _PIECE + 1, _PIECE)}
        forms = {*map(os.fsencode, texts), *_in_base64(os.fsencode(value))}
        return sorted(forms, key=lambda form: (-len(form), form))


class Redactor:
    """Replaces each of some secrets with its name."""

    def __init__(self, secrets: Iterable[Secret]) -> None:
        named: dict[str, Secret] = {}
        for secret in secrets:
            value = secret.value.strip()
            # A switch or a file's path guards nothing, and blanking it would ruin a log.
            if not (_SWITCH.fullmatch(value) or (value[0] == os.sep and os.path.exists(value))):  # noqa: PTH110
                named.setdefault(value, Secret(secret.name, value))
        self.secrets = sorted(named.values(), key=lambda secret: -len(secret.value))

    def content(self, content: bytes) -> bytes:
        for secret in self.secrets:
            content = secret.blank(content)
        return content

    def text(self, text: str) -> str:
        content = text.encode(errors="surrogatepass")
        blanked = self.content(content)
        return text if blanked == content else blanked.decode(errors="replace")

    @cached_property
    def distinctive(self) -> "Redactor":
        """Without the secrets that a text may hold by chance."""
        return Redactor(secret for secret in self.secrets if not secret.is_plain)

    def data(self, value: Any, fixed: Container[str] = ()) -> Any:
        """A JSON value of the same shape. A plain word stays as a key, and under a `fixed` one."""
        if isinstance(value, dict):
            wary = self.distinctive
            return {
                wary.text(key): (wary if key in fixed else self).data(item, fixed)
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return type(value)(self.data(item, fixed) for item in value)
        return self.text(value) if isinstance(value, str) else value


def is_sensitive(name: str) -> bool:
    """Whether a variable or a setting is named like a secret."""
    return bool(_SENSITIVE.search(name))


def credentials(name: str, text: str) -> Iterator[Secret]:
    """The passwords of the URLs in a text. A user's name with no password is often a token."""
    for found in _USER_INFO.findall(text):
        user, _, password = found.partition(":")
        for part in (password, *([user] if len(user) >= _PIECE else [])):
            yield from (Secret(name, part), Secret(name, unquote(part)))


def secrets_among(variables: Mapping[str, str]) -> Iterator[Secret]:
    """Those that a name or a URL gives away, where nobody said which are secret."""
    for name, value in variables.items():
        yield from credentials(name, value)
        if is_sensitive(name):
            yield Secret(name, value)


def without_credentials(log: str, variables: Mapping[str, str]) -> str:
    """The log of an installer that had these variables, and may have read more from files."""
    return _USER_INFO.sub("[secret]", Redactor(secrets_among(variables)).distinctive.text(log))


def redact_arguments(arguments: Iterable[str]) -> Iterator[str]:
    """Blanks what is a secret by its place in a command line, whatever its value.

    That is a URL's user and query, and whatever follows a name such as `--api-key` or `TOKEN=`,
    up to the end of that line of the argument.
    """
    follows_a_flag = False
    for argument in arguments:
        if follows_a_flag and not argument.startswith("--"):
            yield "[secret]"
        else:
            blanked = _BEARER.sub("[secret]", _URL_USER_OR_QUERY.sub("[secret]", argument))
            yield "\n".join(map(_without_named_secret, blanked.split("\n")))
        is_flag = re.fullmatch(r"--?[\w-]+", argument)
        follows_a_flag = bool(is_flag) and (argument == "-H" or _names_a_secret(argument))


def _without_named_secret(line: str) -> str:
    for match in _NAME.finditer(line):
        if _names_a_secret(match[1] or match[2]):
            return f"{line[: match.end()]}[secret]"
    return line


def _names_a_secret(name: str) -> bool:
    return is_sensitive(name) or bool(_CARRIES_A_SECRET.search(name))


def _in_base64(value: bytes) -> Iterator[bytes]:
    """The part that is the same whatever surrounds it, for each offset in a group of three."""
    for skipped in range(3) if len(value) >= _LONG else ():
        rest = value[skipped:]
        yield base64.b64encode(rest[: len(rest) // 3 * 3])
