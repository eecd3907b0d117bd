"""Reuses runner contexts from task to task, with their checkout and their build tool's server."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from snowpr.errors import BrokenEnvironment
from snowpr.runners import RunnerContext


class RunnerContextPool:
    """A pool of idle runner contexts."""

    def __init__(self) -> None:
        self._idle: list[tuple[RunnerContext, ExitStack]] = []
        self._users = 0

    @contextmanager
    def reused(self) -> Iterator[None]:
        """Keeps contexts for reuse inside this block, and closes them at its end."""
        self._users += 1
        try:
            yield
        finally:
            self._users -= 1
            while self._idle and not self._users:
                self._idle.pop()[1].close()

    @contextmanager
    def lend(self, fresh: AbstractContextManager[RunnerContext]) -> Iterator[RunnerContext]:
        """Yields an idle context, or enters `fresh` if there is none."""
        try:
            context, stack = self._idle.pop()
        except IndexError:
            stack = ExitStack()
            context = stack.enter_context(fresh)
        is_reusable = False
        try:
            yield context
            is_reusable = True
        except BrokenEnvironment:
            # One task's broken environment is no reason for a cold build of the next.
            is_reusable = True
            raise
        finally:
            if is_reusable and self._users:
                self._idle.append((context, stack))
            else:
                stack.close()
