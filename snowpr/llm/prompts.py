"""The prompt templates in judge_prompts/. Each Jinja block of a template is one message."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager

from snowpr.errors import InputError
from snowpr.records.base import digest
from snowpr.storage.data import DataFiles

INVISIBLE = "\u200b"
# A server would read these as the end of a turn, wherever they stand.
_SPECIAL_TOKEN = re.compile(
    r"<(?=[|\uff5c][\w\u2581]+[|\uff5c]>|/?(?:think|tool_call|tool_response)>)"
)


def fence(text: str, name: str) -> str:
    """Marks a text as data. It cannot hold its own closing tag, which has the text's digest."""
    text = _SPECIAL_TOKEN.sub(f"<{INVISIBLE}", text).replace("\0", "\\0").rstrip("\n")
    tag = f"data-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:10]}"
    return f'<{tag} name="{name}">\n{text}\n</{tag}>'


class Prompt:
    """A stage's template. Its digest also covers the templates that it includes."""

    def __init__(self, data: DataFiles, name: str) -> None:
        import jinja2
        from jinja2 import meta

        self._path = data.path(f"judge_prompts/{name}.j2")
        sources: dict[str, str] = {}
        environment = jinja2.Environment(
            loader=jinja2.DictLoader(sources),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
        )
        environment.filters["fence"] = fence
        files = [f"{name}.j2"]
        with self._as_input_error():
            for file in files:
                sources[file] = data.text(f"judge_prompts/{file}")
                used = meta.find_referenced_templates(environment.parse(sources[file], file))
                files += [included for included in used if included and included not in files]
            self._template = environment.get_template(files[0])
        self.digest = digest(sources)[:16]

    def render(self, block: str, **values: object) -> str:
        with self._as_input_error():
            if block not in self._template.blocks:
                raise ValueError(f"it has no block `{block}`")
            parts = self._template.blocks[block](self._template.new_context(values))
            return "".join(parts).strip()

    @contextmanager
    def _as_input_error(self) -> Iterator[None]:
        import jinja2

        try:
            yield
        except (jinja2.TemplateError, TypeError, ValueError) as error:
            problem = str(error)
            if isinstance(error, jinja2.TemplateSyntaxError):
                problem = f"in line {error.lineno} of {error.name}, {error.message}"
            raise InputError(
                f"The prompt {self._path} is wrong: {problem.rstrip('.')}.",
                "Compare it with the one that SnowPR ships.",
            ) from error
