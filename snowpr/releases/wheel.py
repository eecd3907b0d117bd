"""Packs the running SnowPR as a wheel for exported images, since it is on no package index.

A build backend needs the source tree, which an installed copy lacks, and would leave out the team's
overrides. `wheel pack` would only write RECORD for us, and by default gives other bytes each time,
so that images share no layer.
"""

import base64
import csv
import hashlib
import io
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from snowpr.storage.data import DataFiles

_PACKAGE = Path(__file__).resolve().parent.parent
_DATA_FOLDERS = ("build_farm", "checks", "mining", "runners")
# They serve models, forges, reports and the review app, and would triple an image's download.
_NOT_FOR_GRADING = (
    "duckdb",
    "flask",
    "ghapi",
    "matplotlib",
    "numpy",
    "openai",
    "pygments",
    "rich",
    "scipy",
    "waitress",
)
_WHEEL = b"Wheel-Version: 1.0\nGenerator: snowpr\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def wheel(data: DataFiles) -> tuple[str, bytes]:
    """Returns the wheel's name and content.

    It has the team's overrides, so that it grades alike.
    """
    installed = metadata.distribution("snowpr")
    stem = f"snowpr-{installed.version}"
    core_metadata = f"Metadata-Version: 2.1\nName: snowpr\nVersion: {installed.version}\n"
    files = dict(_contents(data)) | {
        f"{stem}.dist-info/METADATA": core_metadata.encode(),
        f"{stem}.dist-info/WHEEL": _WHEEL,
        f"{stem}.dist-info/entry_points.txt": (
            installed.read_text("entry_points.txt") or ""
        ).encode(),
    }
    record, listing, archive = f"{stem}.dist-info/RECORD", io.StringIO(), io.BytesIO()
    rows = [(name, _hash(content), len(content)) for name, content in files.items()]
    csv.writer(listing).writerows([*rows, (record, "", "")])
    with zipfile.ZipFile(archive, "w") as zipped:
        for name, content in (files | {record: listing.getvalue().encode()}).items():
            # With no date, so that the same code gives the same bytes and image layers are shared.
            zipped.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return f"{stem}-py3-none-any.whl", archive.getvalue()


def requirements() -> str:
    """Returns a requirements.txt of what the grader needs, at the versions installed here."""
    pins: dict[str, str] = {}
    waiting = [Requirement("snowpr")]
    while waiting:
        requirement = waiting.pop()
        if (name := canonicalize_name(requirement.name)) in (*pins, *_NOT_FOR_GRADING):
            continue
        # What cannot be pinned is left to pip, or fails the image's build.
        with suppress(metadata.PackageNotFoundError):
            pins[name] = metadata.version(name)
            waiting += [
                needed
                for needed in map(Requirement, metadata.requires(name) or ())
                if not needed.marker
                or any(
                    needed.marker.evaluate({"extra": extra}) for extra in ("", *requirement.extras)
                )
            ]
    return "".join(f"{name}=={pins[name]}\n" for name in sorted(pins) if name != "snowpr")


def _contents(data: DataFiles) -> Iterator[tuple[str, bytes]]:
    for path in sorted(_PACKAGE.rglob("*.py")):
        if (inner := path.relative_to(_PACKAGE)).parts[0] != "_data":
            yield f"snowpr/{inner.as_posix()}", path.read_bytes()
    for name in (name for folder in _DATA_FOLDERS for name in data.names(f"{folder}/**/*")):
        yield f"snowpr/_data/{name}", data.path(name).read_bytes()


def _hash(content: bytes) -> str:
    encoded = base64.urlsafe_b64encode(hashlib.sha256(content).digest())
    return f"sha256={encoded.decode().rstrip('=')}"
