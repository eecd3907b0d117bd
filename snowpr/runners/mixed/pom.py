"""pom.xml. Its test side is the test-scoped dependencies, and all that steers Surefire."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from snowpr.languages.layout import Matcher
from snowpr.runners.mixed.items import Block, Item, Itemised, Outline, Place, text_of

_TOKEN = re.compile(
    r"""<!--.*?-->|<!\[CDATA\[.*?]]>|<[?!].*?>|<(/?)([\w.:-]+)(?:[^>"']|"[^"]*"|'[^']*')*?(/?)>""",
    re.S,
)
_HOLDERS = (
    *("dependencies", "dependencyManagement", "build", "plugins", "pluginManagement"),
    *("profiles", "profile", "properties"),
)
_EMPTY = re.compile(rf"<({'|'.join(_HOLDERS)})\s*/>")
_VERSION = re.compile(r"(?i)version.*=|=\d+\.\d+\.\w")
_TEST_PLUGINS = ("maven-surefire-plugin", "maven-failsafe-plugin", "jacoco-maven-plugin")
_TEST_SETTING = re.compile(
    r"test(SourceDirectory|OutputDirectory|Resources)?|skip(Tests|ITs)|argLine|(excludedG|g)roups"
    r"|(maven\.test|surefire|failsafe|maven\.compiler\.test).*|forkCount|reuseForks|parallel"
)


@dataclass
class Element:
    """Python's XML parsers do not say where an element stands."""

    tag: str
    start: int = 0
    inner: int = 0
    closing: int = 0
    end: int = 0
    text: str = ""
    children: list["Element"] = field(default_factory=list)

    def all(self, *tags: str) -> list["Element"]:
        found = [self]
        for tag in tags:
            found = [child for one in found for child in one.children if child.tag == tag]
        return found

    def get(self, *tags: str) -> str:
        return next((one.text for one in self.all(*tags)), "")


def read_pom(text: str) -> Element:
    """Empty if it is no whole project."""
    stack = [Element("")]
    for match in (one for one in _TOKEN.finditer(text) if one[2]):
        if not match[1]:
            stack.append(Element(match[2], match.start(), match.end()))
        if match[1] or match[3]:
            if (done := stack.pop()).tag != match[2]:
                return Element("")
            done.closing, done.end = match.start(), match.end()
            if not done.children:
                done.text = re.sub(r"(?s)<!--.*?-->", "", text[done.inner : done.closing]).strip()
            stack[-1].children.append(done)
    return next(iter(stack[0].all("project")), Element(""))


class Pom(Itemised):
    def outline(self, text: str, is_test: Matcher) -> Outline:
        # An empty holder must be able to take an item, since Maven refuses a second one.
        outline = Outline(text := _EMPTY.sub(r"<\1></\1>", text))
        if (project := read_pom(text)).children:
            outline.items += _items(project, (), outline.ends)
        return outline

    def packages(self, content: bytes) -> set[str]:
        project = read_pom(text_of(content))
        values = {
            f"${{{x.tag}}}": x.text for one in project.all("properties") for x in one.children
        }
        return {
            ":".join(filter(None, [_key(one), values.get(version := one.get("version"), version)]))
            for one in project.all("dependencies", "dependency")
            if one.get("scope") != "test"
        }


def _items(holder: Element, place: Place, ends: dict[Place, int]) -> Iterator[Item]:
    ends[place] = holder.closing
    for one in holder.children:
        if one.tag in _HOLDERS and len(place) < len(_HOLDERS):
            name = f"<id>{one.get('id')}</id>" if one.tag == "profile" else ""
            yield from _items(one, (*place, Block(f"<{one.tag}>{name}", f"</{one.tag}>")), ends)
        elif one.tag != "id":
            is_test = _is_test(one)
            is_managed = any(block.opening == "<dependencyManagement>" for block in place)
            is_version = holder.tag == "properties" and _VERSION.search(f"{one.tag}={one.text}")
            is_pin = bool(is_managed or is_version) and not is_test
            yield Item(place, one.start, one.end, is_test, _key(one), is_pin)


def _is_test(element: Element) -> bool:
    if element.tag == "dependency":
        return element.get("scope") == "test"
    return element.get("artifactId") in _TEST_PLUGINS or bool(_TEST_SETTING.fullmatch(element.tag))


def _key(element: Element) -> str:
    parts = (element.get(tag) for tag in ("groupId", "artifactId", "type", "classifier"))
    return ":".join(filter(None, parts)) if element.tag in ("dependency", "plugin") else element.tag
