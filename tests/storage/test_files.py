import codecs
import json

import pytest

from snowpr.errors import InputError
from snowpr.records.run import Run, Selection
from snowpr.storage.files import decode, read_record, read_records, read_text, staged, write_record
from snowpr.storage.scratch import scratch_folder

IDS = ("a b", "q\"uo'te", "x::y]", "trailing ", "naïve-日本", "not-utf8-\udce9", "new\nline")


def test_ids_survive_a_record_byte_for_byte(tmp_path):
    run = Run(selection=Selection(units=(), cases=IDS))
    write_record(tmp_path / "run.json", run)
    assert read_record(tmp_path / "run.json", Run, "").selection.cases == IDS
    assert [path.name for path in tmp_path.iterdir()] == ["run.json"]


@pytest.mark.parametrize("content", [b"", b'{"format": 1, "sel', b"[]", b"{}", b"\xff\xfe\x00"])
def test_a_damaged_record_is_named_with_the_remedy(tmp_path, content):
    (tmp_path / "run.json").write_bytes(content)
    with pytest.raises(InputError, match=r"run\.json is damaged.*Do this\."):
        read_record(tmp_path / "run.json", Run, "Do this.")


def test_a_damaged_line_is_named(tmp_path):
    (tmp_path / "runs").write_text('{"selection": {"units": []}}\n\n{"sel\n')
    with pytest.raises(InputError, match="line 3"):
        read_records(tmp_path / "runs", Run, "")


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        read_record(tmp_path / "run.json", Run, "")


@pytest.mark.parametrize(
    "content",
    [
        "café\nb\n".encode(),
        "café\r\nb\r\n".encode(),
        "café\rb\r".encode(),
        codecs.BOM_UTF8 + "café\nb\n".encode(),
        "café\r\nb\r\n".encode("utf-16"),
        "café\nb\n".encode("cp1252"),
    ],
)
def test_text_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "a.md").write_bytes(content)
    assert read_text(tmp_path / "a.md") == "café\nb\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"PK\0\0", "not a text"), (b"x" * 10**7, "1 MB")],
    ids=["binary", "huge"],
)
def test_what_is_no_text_is_refused(tmp_path, content, cause):
    (tmp_path / "a.md").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_text(tmp_path / "a.md")


def test_a_staged_folder_appears_whole_or_not_at_all(tmp_path):
    with pytest.raises(RuntimeError), staged(tmp_path / "partial", tmp_path / "final") as folder:
        (folder / "a").touch()
        raise RuntimeError
    assert list(tmp_path.iterdir()) == []


def test_scratch_folders_in_use_stay_and_abandoned_ones_go(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    abandoned = tmp_path / "snowpr-run-old"
    abandoned.mkdir()
    (abandoned / "in-use").touch()
    with scratch_folder() as first, scratch_folder():
        assert first.is_dir()
        assert not abandoned.exists()
    assert list(tmp_path.iterdir()) == []


def test_an_empty_file_is_empty_text_and_draws_no_warning(caplog):
    assert (decode(b""), decode(b"\xef\xbb\xbf"), caplog.text) == ("", "", "")
