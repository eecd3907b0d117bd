"""Normalises the names of agents and tasks in files that people and other programs write."""

import re
import unicodedata
from functools import lru_cache

# A terminal's colour codes, Unicode's default ignorable characters, and other controls.
_INVISIBLE = re.compile(
    r"\x1b\[[\d;]*m|"
    r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f"
    r"\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\u3164\ufeff\uffa0\U000e0000-\U000e001f]"
)
_JOINERS = r"[\u200c\u200d\ufe00-\ufe0f]"
# They shape emoji and some scripts, and do nothing after a Latin letter.
_JOINERS_WITHOUT_EFFECT = re.compile(rf"(?<![^\x00-\u024f]){_JOINERS}+")
_DASHES = re.compile(r"[\u2010-\u2015\u2212]")
# The Cyrillic and Greek letters that are drawn as Latin ones.
_AS_LATIN = str.maketrans(
    "\u0430\u0441\u0435\u0456\u0458\u043e\u0440\u0455\u0445\u0443\u03bf"
    "\u0410\u0412\u0421\u0415\u041d\u041a\u041c\u041e\u0420\u0422\u0425"
    "\u0391\u0392\u0395\u0397\u0399\u039a\u039c\u039d\u039f\u03a1\u03a4\u03a7",
    "aceijopsxyoABCEHKMOPTXABEHIKMNOPTX",
)


@lru_cache(100_000)
def plain_name(name: str) -> str:
    """Returns the name in NFC, with single spaces and no invisible characters."""
    visible = _JOINERS_WITHOUT_EFFECT.sub("", _INVISIBLE.sub("", name))
    return " ".join(unicodedata.normalize("NFC", visible).split())


def lookalike_key(name: str) -> str:
    """Returns a key shared by names that differ only in case, width, dashes or look-alikes."""
    bare = re.sub(_JOINERS, "", unicodedata.normalize("NFKC", plain_name(name)))
    return _DASHES.sub("-", bare).translate(_AS_LATIN).casefold()


def quote_unambiguously(name: str, other: str) -> str:
    """Quotes the name, with escapes if a reader could not otherwise tell it from `other`."""
    return repr(name) if name.casefold() == other.casefold() else ascii(name)
