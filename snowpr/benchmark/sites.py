"""Passing a site on from task to task, with its checkout and its build tool's server."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from snowpr.errors import BrokenEnvironment
from snowpr.runners import RunnerContext


class Sites:
    def __init__(self) -> None:
        self._idle: list[tuple[RunnerContext, ExitStack]] = []
        self._users = 0

    @contextmanager
    def reused(self) -> Iterator[None]:
        """Inside this block there are only as many sites as are in use at once."""
        self._users += 1
        try:
            yield
        finally:
            self._users -= 1
            while self._idle and not self._users:
                self._idle.pop()[1].close()

    @contextmanager
    def lend(self, fresh: AbstractContextManager[RunnerContext]) -> Iterator[RunnerContext]:
        """`fresh` is entered only if no site is idle."""
        try:
            context, stack = self._idle.pop()
        except IndexError:
            stack = ExitStack()
            context = stack.enter_context(fresh)
        is_sound = False
        try:
            yield context
            is_sound = True
        except BrokenEnvironment:
            # One task's trouble is not worth a cold build for the next.
            is_sound = True
            raise
        finally:
            if is_sound and self._users:
                self._idle.append((context, stack))
            else:
                stack.close()
