"""Removes secrets from the logs and records that SnowPR stores or shows."""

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
_WORD_OR_NUMBER = re.compile(r"[A-Za-z]{1,15}|[\d.]{1,15}")
_SENSITIVE = re.compile(
    r"(?i)(keys?|token|secrets?|passw(or)?d|pass(phrase)?|_pwd|credentials?|auth(orization)?)"
    r"(?![a-z])"
)
_USER_INFO = re.compile(r"(?<=://)(?:[^\s/\"<>:]*:[^\s/\"<>]+|[\w.%-]{16,})(?=@)")
_LIKE_A_KEY = re.compile(r"(?=\S*\d)(?=\S*[A-Za-z])\S{8,}|\S{20,}")
_TOKEN = re.compile(r"[\w+/=.-]{32,}")
_URL_USER_OR_QUERY = re.compile(r"(?<=://)[^\s/]+(?=@)|(?<=[\w/]\?)[\w.-]+=[^\s\"']*")
# A name before its value, as in `NAME=`, `Name: `, `"name":` and `--name value`.
_NAME = re.compile(r"""(?<![\w.-])(?:([\w.-]+)(?:["']? *=|: |["'] *:)|(--[\w-]+) (?!-))""")
_CARRIES_A_SECRET = re.compile(r"(?i)headers?$|cookie")
_BEARER = re.compile(r"(?i)(?<=\bbearer )\S+")
_MIN_DISTINCTIVE_LENGTH = 8
_PIECE_LENGTH = 16


@dataclass(frozen=True)
class Secret:
    name: str
    """It replaces the value, in brackets."""
    value: str

    @property
    def is_plain(self) -> bool:
        """Whether it is a word or a number, which any text may hold by chance."""
        return bool(_WORD_OR_NUMBER.fullmatch(self.value))

    def blank(self, content: bytes) -> bytes:
        """Replaces each spelling of the value with the name."""
        mark = os.fsencode(f"[{self.name}]")
        for spelling in self._spellings:
            if spelling not in content:
                continue
            if len(spelling) < _MIN_DISTINCTIVE_LENGTH:
                # Only as a word of its own, which in JSON may follow an escaped line break.
                word = rb"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))%b(?![A-Za-z0-9])" % re.escape(spelling)
                content = re.sub(word, lambda _: mark, content)
            else:
                content = content.replace(spelling, mark)
        return content

    @cached_property
    def _spellings(self) -> list[bytes]:
        """The quoted, escaped and encoded ways in which programs print it, the longest first."""
        value = self.value
        lines = (
            line
            for line in map(str.strip, value.splitlines())
            if len(line) >= _MIN_DISTINCTIVE_LENGTH
        )
        texts = {value, *lines, repr(value)[1:-1], quote(os.fsencode(value), safe="")}
        texts |= {value.replace("'", "'\\''"), value.replace("'", "'\"'\"'")}
        texts.add(re.sub(r'["$`\\]', r"\\\g<0>", value))
        # An event of a harness is JSON, and may hold a tool's result that was JSON already.
        for _ in range(2):
            texts |= {
                json.dumps(text, ensure_ascii=is_ascii)[1:-1]
                for text in texts
                for is_ascii in (True, False)
            }
        texts.add(value.replace("/", "\\/"))
        if _TOKEN.fullmatch(value):
            # A limit on length, or a terminal's width, can cut a key in two.
            texts |= {
                value[start : start + _PIECE_LENGTH]
                for start in range(0, len(value) - _PIECE_LENGTH + 1, _PIECE_LENGTH)
            }
        spellings = {*map(os.fsencode, texts), *_in_base64(os.fsencode(value))}
        return sorted(spellings, key=lambda spelling: (-len(spelling), spelling))


class Redactor:
    """Replaces each of its secrets with that secret's name."""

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
        """A redactor without the plain words and numbers, which a text may hold by chance."""
        return Redactor(secret for secret in self.secrets if not secret.is_plain)

    def data(self, value: Any, fixed: Container[str] = ()) -> Any:
        """Redacts every string in a JSON value, and keeps its shape.

        A secret that is a plain word is left alone in keys, and in the values of the `fixed` keys.
        """
        if isinstance(value, dict):
            distinctive = self.distinctive
            return {
                distinctive.text(key): (distinctive if key in fixed else self).data(item, fixed)
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return type(value)(self.data(item, fixed) for item in value)
        return self.text(value) if isinstance(value, str) else value


def looks_like_a_key(value: str) -> bool:
    return bool(_LIKE_A_KEY.fullmatch(value)) and "://" not in value


def is_sensitive(name: str) -> bool:
    """Whether a variable or a setting is named like a secret."""
    return bool(_SENSITIVE.search(name))


def credentials(name: str, text: str) -> Iterator[Secret]:
    """Yields the passwords of the URLs in a text, and long user names, which are often tokens."""
    for user_info in _USER_INFO.findall(text):
        user, _, password = user_info.partition(":")
        for part in (password, *([user] if len(user) >= _PIECE_LENGTH else [])):
            yield from (Secret(name, part), Secret(name, unquote(part)))


def secrets_among(variables: Mapping[str, str]) -> Iterator[Secret]:
    """Yields the values that look secret by their variable's name, or as a URL's password."""
    for name, value in variables.items():
        yield from credentials(name, value)
        if is_sensitive(name):
            yield Secret(name, value)


def without_credentials(log: str, variables: Mapping[str, str]) -> str:
    """Redacts the log of an installer that had these variables, and may have read URLs in files."""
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
    """Yields the value's base64, as far as its neighbours cannot alter it, at each of 3 offsets."""
    for skipped in range(3) if len(value) >= _MIN_DISTINCTIVE_LENGTH else ():
        rest = value[skipped:]
        yield base64.b64encode(rest[: len(rest) // 3 * 3])
