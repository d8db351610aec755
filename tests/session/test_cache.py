import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from holdover.memo import Memo
from holdover.readers.locate import find_session
from holdover.session import cache
from holdover.session.cache import FolderCache, MemoryCache
from holdover.session.framed import framed
from holdover.session.scored import held_in
from holdover.session.worth import rank
from holdover.settings import Settings
from logs import ferry


@pytest.fixture
def kept(home):
    """A session's id and its file in `state`."""
    found = framed(find_session(str(ferry().write(home))))
    held_in(found, Settings(), FolderCache("state"))
    [path] = (home / "state/memos").iterdir()
    return found.store_id, path


def test_the_file_is_private_and_holds_no_words_of_the_log(kept, home):
    store_id, path = kept
    assert [stat.S_IMODE(place.stat().st_mode) for place in (path.parent, path)] == [0o700, 0o600]
    memo = FolderCache("state").get(store_id)
    assert Memo(*memo).statements.height == 3
    rank(held_in(framed(find_session(str(ferry().write(home)))), Settings(), FolderCache("state")), Settings(), None)
    tables = [*memo, *FolderCache("state").get(f"{store_id} places")]
    held = (
        b"".join(map(Path.read_bytes, path.parent.iterdir())) + "".join(table.write_json() for table in tables).encode()
    )
    assert not [word for word in ("SQLite", "Redis", "branch", "index.py", "pytest", "ferry") if word.encode() in held]


def test_another_process_finds_the_same_keys(kept, home):
    store_id, path = kept
    ours = FolderCache("state").get(store_id)
    path.unlink()
    program = f"""
from holdover.session.framed import framed
from holdover.readers.locate import find_session
from holdover.session.scored import Settings, held_in
from holdover.session.cache import FolderCache
held_in(framed(find_session({str(ferry().write(home))!r})), Settings(), FolderCache("state"))
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    theirs = FolderCache("state").get(store_id)
    assert [set(table["key"]) for table in theirs] == [set(table["key"]) for table in ours]


@pytest.mark.parametrize(
    "damage", [lambda old: b"", lambda old: old[:-40], lambda old: old[:900] + bytes([old[900] ^ 1]) + old[901:]]
)
def test_a_damaged_file_is_done_without(damage, kept):
    store_id, path = kept
    path.write_bytes(damage(path.read_bytes()))
    assert FolderCache("state").get(store_id) is None


def test_a_folder_that_cannot_be_written_is_done_without(home):
    (home / "state").write_text("a file")
    assert held_in(framed(find_session(str(ferry().write(home)))), Settings(), FolderCache("state")).rounds.height == 1


def test_old_and_surplus_memos_go(kept, monkeypatch):
    store_id, path = kept
    folder = FolderCache("state")
    memo, size = folder.get(store_id), path.stat().st_size
    os.utime(path, (0, 0))
    folder.put("a", memo)
    assert not path.exists()
    monkeypatch.setattr(cache, "MOST_MEMOS", 2)
    for held in (folder, MemoryCache()):
        for name in "abc":
            held.put(name, memo)
        assert sum(held.get(name) is not None for name in "abc") == 2
    monkeypatch.setattr(cache, "MOST_BYTES", size * 3 // 2)
    folder.put("d", memo)
    assert len(list(path.parent.iterdir())) == 1
