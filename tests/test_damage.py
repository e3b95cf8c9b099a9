"""Damaged files and full disks."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgegait import Visit
from edgegait.mqtt.outbox import Outbox
from edgegait.storage.damage import DamagedError, damaged_files, recent_damage
from edgegait.storage.database import SideDatabase
from edgegait.storage.state import StateStore
from tests.conftest import DAMAGES, damage, needs

TABLE = [["CREATE TABLE rows (text TEXT)"]]
VISIT = Visit(
    id="1", device="door", phase="ended", status="known", person="one", start_s=0, end_s=1
)


def overwrite(path, start=0, content=bytes(4096)):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(content)


def filled(path):
    database = SideDatabase(path, TABLE)
    database.query("INSERT INTO rows VALUES (?), (?), (?)", *["x" * 3000] * 3)
    return database


@given(st.integers(0, 4), st.sampled_from(["zeros", "noise", "cut"]))
def test_a_side_database_opens_whichever_page_is_damaged(tmp_path_factory, page, blow):
    path = tmp_path_factory.mktemp("side") / "side.db"
    filled(path).close()
    if blow == "cut":
        path.write_bytes(path.read_bytes()[: 4096 * page])
    else:
        overwrite(path, 4096 * page, bytes(4096) if blow == "zeros" else bytes(range(256)) * 16)
    with closing(filled(path)) as database:
        assert database.query("SELECT count(*) FROM rows") == [(3,)]
    assert recent_damage(path.parent) == "damaged and set aside: side.db"


@pytest.mark.parametrize("kind", DAMAGES)
def test_damage_while_it_is_open_costs_one_call_and_every_user_follows(folder, kind):
    first, second = filled(folder / "side.db"), SideDatabase(folder / "side.db", TABLE)
    damage(folder / "side.db", kind)
    with pytest.raises(DamagedError), first.transaction():
        first.query("DELETE FROM rows")
    second.query("INSERT INTO rows VALUES ('new')")
    assert first.query("SELECT * FROM rows") == [("new",)]


@pytest.mark.parametrize("size", [0, 100])
def test_a_roster_that_is_cut_short_is_refused_and_left_alone(edgegait, home, clip, size):
    (home / "roster.db").write_bytes(content := (home / "roster.db").read_bytes()[:size])
    assert edgegait("people").refused("roster.db is damaged")
    assert edgegait("run", "--source", clip(1, 2)).refused("roster.db is damaged")
    assert (home / "roster.db").read_bytes() == content


def test_a_fleets_own_state_is_never_replaced(edgegait, tmp_path):
    edgegait("fleet", "init", tmp_path / "fleet")
    overwrite(tmp_path / "fleet/notes.db")
    assert edgegait("fleet", "add-door", tmp_path / "fleet", "door").refused("damaged")
    assert not damaged_files(tmp_path / "fleet")


@pytest.mark.parametrize("row", ["{", '{"id": "of a newer release"}', b"\xff"])
def test_a_row_that_cannot_be_read_holds_up_nothing(folder, row):
    outbox, store = Outbox(folder), StateStore(folder)
    with closing(sqlite3.connect(folder / "outbox.db")) as database, database:
        database.execute("INSERT INTO outbox (visit) VALUES (CAST(? AS TEXT))", [row])
    outbox.add(VISIT)
    assert (outbox.oldest()[1], outbox.dropped) == (VISIT, 1)
    store.database.query("INSERT INTO notes VALUES ('muted', '{')")
    assert store.get("muted", False) is False


def test_forget_reaches_into_what_was_set_aside(edgegait, home):
    Outbox(home).add(VISIT)
    overwrite(home / "outbox.db")
    assert edgegait("forget", "one").code == 0
    assert b'"one"' not in b"".join(path.read_bytes() for path in home.iterdir())
    assert "outbox.db" in recent_damage(home)


def test_forget_works_on_a_full_disk(home, tmp_path):
    Outbox(home).add(VISIT)
    (card := tmp_path / "card").mkdir()
    script = """mount -t tmpfs -o size=1m none "$1" && cp "$2"/* "$1" || exit
        cat /dev/zero >"$1/filler" 2>/dev/null
        "$0" -m edgegait --data-dir "$1" forget one >&2 && cp "$1"/*.db "$2" """
    alone = [needs("unshare"), "--map-root-user", "--mount"]
    subprocess.run([*alone, "sh", "-c", script, sys.executable, card, home], check=True)
    with closing(sqlite3.connect(home / "roster.db")) as roster:
        assert roster.execute("SELECT name FROM people").fetchall() == [("Zoë / #2+",)]
    assert json.dumps("one").encode() not in (home / "outbox.db").read_bytes()


@pytest.mark.parametrize("words", ["people", "doctor", "identify x.mp4", "forget one", "bench"])
def test_a_mistyped_data_folder_is_not_made(edgegait, tmp_path, words):
    assert edgegait(*words.split(), "--data-dir", tmp_path / "typo").refused("no such data folder")
    assert not (tmp_path / "typo").exists()
