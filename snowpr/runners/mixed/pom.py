"""pom.xml. Its test side is the test-scoped dependencies, and all that configures Surefire.

A regex finds the tags, since a merge needs their offsets in the text. ElementTree gives none. With
expat the code is no shorter, and it refuses entities such as `&oslash;`, which real POMs have.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from snowpr.languages.layout import Matcher
from snowpr.runners.mixed.items import Block, Item, Itemised, Outline, Scope, text_of

_TOKEN = re.compile(
    r"""<!--.*?-->|<!\[CDATA\[.*?]]>|<[?!].*?>|<(/?)([\w.:-]+)(?:[^>"']|"[^"]*"|'[^']*')*?(/?)>""",
    re.S,
)
_CONTAINERS = (
    *("dependencies", "dependencyManagement", "build", "plugins", "pluginManagement"),
    *("profiles", "profile", "properties"),
)
_EMPTY = re.compile(rf"<({'|'.join(_CONTAINERS)})\s*/>")
_VERSION = re.compile(r"(?i)version.*=|=\d+\.\d+\.\w")
_TEST_PLUGINS = ("maven-surefire-plugin", "maven-failsafe-plugin", "jacoco-maven-plugin")
_TEST_SETTING = re.compile(
    r"test(SourceDirectory|OutputDirectory|Resources)?|skip(Tests|ITs)|argLine|(excludedG|g)roups"
    r"|(maven\.test|surefire|failsafe|maven\.compiler\.test).*|forkCount|reuseForks|parallel"
)


@dataclass
class Element:
    """An XML element with its offsets in the text."""

    tag: str
    start: int = 0
    inner: int = 0
    closing: int = 0
    end: int = 0
    text: str = ""
    children: list["Element"] = field(default_factory=list)

    def all(self, *tags: str) -> list["Element"]:
        """Returns the elements at the end of this path of tags."""
        level = [self]
        for tag in tags:
            level = [child for element in level for child in element.children if child.tag == tag]
        return level

    def get(self, *tags: str) -> str:
        return next((element.text for element in self.all(*tags)), "")


def read_pom(text: str) -> Element:
    """Returns the <project> element, or an empty one if the text does not have a whole one."""
    stack = [Element("")]
    for match in (tag for tag in _TOKEN.finditer(text) if tag[2]):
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
        # An empty container must be able to take an item, since Maven refuses a second one.
        outline = Outline(text := _EMPTY.sub(r"<\1></\1>", text))
        if (project := read_pom(text)).children:
            outline.items += _items(project, (), outline.ends)
        return outline

    def packages(self, content: bytes) -> set[str]:
        project = read_pom(text_of(content))
        values = {f"${{{name}}}": value for name, value in properties(project).items()}
        packages = set()
        for dependency in project.all("dependencies", "dependency"):
            if dependency.get("scope") != "test":
                version = dependency.get("version")
                version = values.get(version, version)
                packages.add(":".join(filter(None, [_key(dependency), version])))
        return packages


def properties(project: Element) -> dict[str, str]:
    return {
        child.tag: child.text for block in project.all("properties") for child in block.children
    }


def _items(container: Element, scope: Scope, ends: dict[Scope, int]) -> Iterator[Item]:
    ends[scope] = container.closing
    for child in container.children:
        if child.tag in _CONTAINERS and len(scope) < len(_CONTAINERS):
            name = f"<id>{child.get('id')}</id>" if child.tag == "profile" else ""
            block = Block(f"<{child.tag}>{name}", f"</{child.tag}>")
            yield from _items(child, (*scope, block), ends)
        elif child.tag != "id":
            is_test = _is_test(child)
            is_managed = any(outer.opening == "<dependencyManagement>" for outer in scope)
            setting = f"{child.tag}={child.text}"
            is_version = container.tag == "properties" and _VERSION.search(setting)
            is_pin = bool(is_managed or is_version) and not is_test
            yield Item(scope, child.start, child.end, is_test, _key(child), is_pin)


def _is_test(element: Element) -> bool:
    if element.tag == "dependency":
        return element.get("scope") == "test"
    return element.get("artifactId") in _TEST_PLUGINS or bool(_TEST_SETTING.fullmatch(element.tag))


def _key(element: Element) -> str:
    parts = (element.get(tag) for tag in ("groupId", "artifactId", "type", "classifier"))
    return ":".join(filter(None, parts)) if element.tag in ("dependency", "plugin") else element.tag
