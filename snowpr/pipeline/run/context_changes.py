"""Checks that an agent's `add`, `remove` and `skills` change what it is given.

Where they do not, its trials would read as proof that the change has no effect.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from snowpr.benchmark.source import TaskSource
from snowpr.errors import InputError
from snowpr.git.store import Tree
from snowpr.languages.layout import matcher
from snowpr.trials.resolved_agent import File, ResolvedAgent


@dataclass(frozen=True)
class _Effect:
    """How one task's workspace and instruction differ from the usual ones."""

    removed: frozenset[str]
    added: Mapping[str, File]
    skills: Sequence[str]
    """The skills that the instruction points to."""

    @classmethod
    def of(cls, resolved: ResolvedAgent, base: Tree) -> "_Effect":
        removed = frozenset(filter(matcher(resolved.agent.remove), base)) - {*resolved.context}
        added = {
            path: file for path, file in resolved.context.items() if not _has(base, path, file)
        }
        return cls(removed, added, [] if resolved.traits.skills else resolved.skills)


def with_effect(
    resolved: ResolvedAgent,
    twin: ResolvedAgent | None,
    sources: Sequence[TaskSource],
    notes: list[str],
) -> list[TaskSource]:
    """Leaves out the tasks on which the agent equals `twin`. Raises if its changes do nothing."""
    agent, table = resolved.agent, f"[agents.{resolved.name}]"
    if not (agent.add or agent.remove or agent.skills or twin):
        return list(sources)
    unmatched = [line for line in agent.remove if not line.startswith("!")]
    effects, differing = [], []
    for source in sources:
        with source.runner_context() as context:
            base = context.checkout.store.tree(source.task.trees.base)
            effects.append(effect := _Effect.of(resolved, base))
            unmatched = [line for line in unmatched if not any(map(matcher([line]), base))]
            if not twin or effect != _Effect.of(twin, base):
                differing.append(source)
    removing = sum(bool(effect.removed) for effect in effects)
    if agent.remove and not removing:
        raise InputError(
            f"`remove` under {table} matches no file in these tasks: {', '.join(agent.remove)}.",
            "A workspace has the files of its task's base, which may be older than yours. "
            "Correct the pattern, or try today's file with `add`.",
        )
    if (agent.add or agent.skills) and not any(effect.added or effect.skills for effect in effects):
        message = f"{table} adds nothing that these tasks do not have already."
        raise InputError(message, "Add other files, or measure these ones with `remove`.")
    if twin and not differing:
        message = f"{table} gives these tasks the same files as {twin.name} does."
        raise InputError(message, "Check its `add`, `remove` and `skills`.")
    if unmatched:
        notes.append(f"Patterns under {table} that match no file: {', '.join(unmatched)}.")
    if twin and (same := len(sources) - len(differing)):
        notes.append(
            f"Tasks left out for {resolved.name}, as it is the same as {twin.name} there: {same}."
        )
    elif agent.remove and (same := len(sources) - removing):
        notes.append(f"Tasks in which `remove` under {table} matches no file: {same}.")
    return differing


def _has(base: Tree, path: str, file: File) -> bool:
    mode = "100755" if file.is_program else "100644"
    return path in base and base.entries[path].mode == mode and base.read(path) == file.content
