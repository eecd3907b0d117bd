"""The installed forges: ours, and those of other packages."""

from snowpr.forges import Forge
from snowpr.plugins import Plugins

FORGES: Plugins[Forge] = Plugins("snowpr.forges", "forge", Forge)
