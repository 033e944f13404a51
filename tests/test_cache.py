import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest

from gpulab import cache

ENTRY_BYTES = 1 << 18


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GPULAB_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_an_entry_is_built_once():
    assert cache.fetch("kind", "name", lambda: b"first") == b"first"
    assert cache.fetch("kind", "name", lambda: b"second") == b"first"


def test_keys_tell_the_boundaries_between_parts_apart():
    assert cache.key("ab", "c") != cache.key("a", "bc")


@pytest.mark.parametrize(
    "damage",
    [lambda entry: b"", lambda entry: entry[:-1], lambda entry: entry[:-1] + b"?"],
    ids=["emptied", "truncated", "altered"],
)
def test_a_damaged_entry_is_rebuilt(folder, damage):
    cache.write("kind", "name", b"content")
    path = folder / "kind" / "name"
    path.write_bytes(damage(path.read_bytes()))
    assert cache.fetch("kind", "name", lambda: b"rebuilt") == b"rebuilt"
    assert cache.read("kind", "name") == b"rebuilt"


def test_a_cache_that_cannot_be_written_still_gives_the_result(folder):
    folder.write_text("a file where the folder should be")
    assert cache.fetch("kind", "name", lambda: b"content") == b"content"


def count_bad_reads(writer):
    bad = 0
    for _ in range(50):
        cache.write("kind", "name", bytes([writer]) * ENTRY_BYTES)
        entry = cache.read("kind", "name")
        bad += entry is None or entry != entry[:1] * ENTRY_BYTES
    return bad


def test_processes_that_rewrite_one_entry_always_read_a_whole_one(folder):
    with ProcessPoolExecutor(4, multiprocessing.get_context("spawn")) as pool:
        assert list(pool.map(count_bad_reads, range(4))) == [0, 0, 0, 0]
    assert [path.name for path in (folder / "kind").iterdir()] == ["name"]
