"""An example of a package that extends SnowPR."""

from pathlib import Path

DATA = Path(__file__).with_name("data")
"""Its presets, laid out like a `customize` folder."""
