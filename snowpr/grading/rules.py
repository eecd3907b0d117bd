"""What a kind of task asks of the search for its cases."""

from dataclasses import dataclass

from snowpr.config.suites import Tests
from snowpr.records.suite import Cases


@dataclass(frozen=True)
class CaseRules:
    least_regression: int = 0
    """Cases are borrowed from nearby units until there are this many regression cases."""
    needs_new_cases: bool = True
    """If so, no more runs are spent on a task once it turns out to have none."""
    with_existing_tests: bool = True
    """Whether the repository's other tests and its static checks are graded too."""
    allows_private: bool = False
    """Whether a case may need a private name of the fix. If not, such a case is set aside."""
    own_settings: Tests | None = None
    """Takes the place of the config's [tests]. No other suite is then looked for."""

    def lacks_new_cases(self, cases: Cases) -> bool:
        return self.needs_new_cases and not cases.new
