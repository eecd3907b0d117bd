"""The format of each build file, by its name."""

import re

from snowpr.runners.mixed import Format
from snowpr.runners.mixed.cmake import CMake
from snowpr.runners.mixed.gomod import GoMod
from snowpr.runners.mixed.gradle import Gradle, Properties
from snowpr.runners.mixed.pom import Pom
from snowpr.runners.mixed.tables import Json, KeyFilter, Toml


def _keys(pattern: str) -> KeyFilter:
    """Matches keys against a regex, in which a slash separates the parts of a key."""
    return lambda key: bool(re.fullmatch(pattern, "/".join(key)))


FORMATS: dict[str, Format] = {
    "pom.xml": Pom(),
    "build.gradle": Gradle(),
    "build.gradle.kts": Gradle(),
    "gradle.properties": Properties(),
    "libs.versions.toml": Toml(
        is_test=lambda key: False,
        is_pin=lambda key: len(key) == 2,
        is_package=_keys(r"libraries/.+"),
    ),
    "go.mod": GoMod(),
    "CMakeLists.txt": CMake(),
    "Cargo.toml": Toml(
        is_test=_keys(
            r"(target/.+/)?dev[-_]dependencies|test|bench|profile/test|package/autotests|lib/harness"
        ),
        is_pin=_keys(r"workspace/dependencies/.+"),
        is_package=_keys(r"(target/.+/)?dependencies/.+"),
    ),
    "package.json": Json(
        is_test=_keys(r"devDependencies|jest|mocha|ava|nyc|c8|scripts/(pre|post)?test.*"),
        is_package=_keys(r"dependencies/.+"),
    ),
}
