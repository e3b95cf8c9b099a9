"""The history, review and teaching, and the operations on people."""

import csv
import json
import shutil
import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from datetime import date, datetime, timedelta, timezone
from zipfile import ZipFile

import numpy as np
import pytest

from edgegait import InputError, People, Visit
from edgegait.cli.main import main
from edgegait.events import Likeliest, Trait
from edgegait.history.records import Stride, way_of
from edgegait.history.review import Evidence
from edgegait.history.weeks import walking
from edgegait.mqtt.outbox import Outbox
from edgegait.roster.sharing import SharedRoster
from edgegait.synthetic.doorway import DOORWAY, STRANGER, approach
from tests.conftest import DAMAGES, FPS, damage, eventually

ZOE = "Zoë / #2+"
JPEG, NPZ = b"\xff\xd8\xff", b"bits.npy"
CADENCE = {"cadence": Trait("normal", 110, "steps/min"), "pace": Trait("normal", 1.3, "m/s")}
LABELS = CADENCE | {"gait": Trait("abnormal", 0.9, "probability"), "hair": Trait("dark", 9, "L")}


def visit(id_, person=None, days_ago=0, **fields):
    at = datetime.now(timezone.utc) - timedelta(days_ago)
    usual = {"status": "known" if person else "undetermined", "device": "door", "traits": LABELS}
    return Visit(
        id=id_,
        phase="ended",
        person=person,
        time=at.isoformat(),
        start_s=0,
        end_s=1,
        **usual | fields,
    )


def on_disk(folder):
    return b"".join(
        p.read_bytes() for p in folder.glob("*") if p.is_file() and p.name != "roster.db"
    )


@pytest.fixture
def people(home):
    with People.open(home) as opened:
        opened.set_consent("one", ["identity", "health", "appearance"])
        yield opened


@pytest.fixture(scope="module")
def _reviewed(tmp_path_factory, _enrolled, clip):
    """A door with review on, past which someone who is not enrolled has walked twice."""
    folder = shutil.copytree(_enrolled, tmp_path_factory.mktemp("reviewed") / "data")
    (folder / "config.toml").write_text('review_hours = 2\ncamera_side = "outside"')
    for source in clip(STRANGER, 2), clip(1, 2), clip(STRANGER, 3):
        assert main(["run", "--source", str(source), "--data-dir", str(folder)]) == 0
    return folder


@pytest.fixture
def reviewed(folder, _reviewed):
    return shutil.copytree(_reviewed, folder, dirs_exist_ok=True)


def test_by_default_nothing_of_a_stranger_reaches_the_disk_or_the_broker(
    edgegait, home, clip, mosquitto
):
    roster, heard = (home / "roster.db").read_bytes(), mosquitto.start().subscribe("#")
    (home / "config.toml").write_text(f'broker = "{mosquitto.url}"\nallow_teaching = true')
    assert edgegait("run", "--source", clip(STRANGER, 2)).code == 0
    (seen,) = edgegait("history", "--json").lines
    assert (seen["person"], seen["direction"], seen["traits"]) == (None, "approaching", {})
    assert edgegait("teach", seen["id"], "one").refused("review_hours")
    said = [message for message in heard.queue if "/config" not in message.topic]
    assert any(message.topic.endswith("/visit") for message in said)
    assert max(len(message.payload) for message in said) < 1000  # less than one walk's vector
    assert (home / "roster.db").read_bytes() == roster
    assert JPEG not in on_disk(home) and NPZ not in on_disk(home) and b"steps/" not in on_disk(home)
    with closing(sqlite3.connect(home / "history.db")) as database:
        assert not database.execute("SELECT * FROM evidence").fetchall()


def test_a_taught_walk_names_the_next_and_can_be_undone(edgegait, reviewed, clip):
    def name():
        return edgegait("identify", clip(STRANGER, 3), "--json").lines[-1]["person"]

    first, known, second = edgegait("history", "--json").lines
    assert (known["person"], known["way"], first["person"]) == ("one", "arrived", None)
    assert edgegait("teach", first["id"], "new").refused("no consent")
    with People.open(reviewed) as people:
        people.roster.enrol("new", ["identity"], [])
    (lesson,) = edgegait("teach", first["id"][:8], "NEW", "--json").lines
    assert lesson["learnt"] == ["walk"] and [v["id"] for v in lesson["similar"]] == [second["id"]]
    assert [v["id"] for v in edgegait("history", "--person", "new", "--json").lines] == [
        first["id"]
    ]
    assert name() == "new"
    assert edgegait("teach", first["id"], "--undo").code == 0
    assert name() is None and edgegait("history", "--json").lines[0] == first

    for answer, status in ("--wrong", "undetermined"), ("--stranger", "stranger"):
        (lesson,) = edgegait("teach", known["id"], answer, "--json").lines
        assert (lesson["visit"]["status"], lesson["visit"]["traits"]) == (status, {})
    edgegait("teach", known["id"], "--undo")
    assert "one (" in edgegait("history", "--status", "known").out
    assert edgegait("teach", known["id"]).refused("give a name")
    assert edgegait("teach", "", "one").refused("has the id")


@pytest.mark.parametrize("command", ["history", "run"])
def test_review_ends_on_time_though_the_service_was_stopped(
    edgegait, reviewed, empty_scene, monkeypatch, command
):
    assert JPEG in on_disk(reviewed) and NPZ in on_disk(reviewed)
    later = time.time() + 2 * 3600 + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert edgegait(command, *["--source", empty_scene] * (command == "run")).code == 0
    assert JPEG not in on_disk(reviewed) and NPZ not in on_disk(reviewed)
    assert [seen["reviewable"] for seen in edgegait("history", "--json").lines] == [False] * 3


def test_review_keeps_to_its_bound_and_history_to_its_days(people, edgegait):
    for number, days_ago in enumerate([31, 29, 2, 0]):
        people.past.add(visit(str(number), days_ago=days_ago))
        people.past.review.keep(str(number), Evidence(bytes(1000)), most_bytes=2500)
    assert [seen.reviewable for seen in people.history()] == [False, False, True, True]
    assert [seen["id"] for seen in edgegait("history", "--json").lines] == ["1", "2", "3"]
    assert len(edgegait("history", "--since", date.today() - timedelta(3), "--json").lines) == 2
    assert edgegait("history", "--since", visit("", days_ago=1).time).out.count("undetermined") == 1
    assert edgegait("history", "--since", "yesterday").refused("YYYY-MM-DD")


def test_a_long_history_is_cut_short_only_for_reading(people, edgegait, monkeypatch):
    monkeypatch.setattr("edgegait.cli.history._USUAL_LAST", 2)
    for number in range(4):
        people.past.add(replace(visit(str(number), days_ago=4 - number), device=f"d{number % 2}"))

    def ids(*words):
        return "".join(seen["id"] for seen in edgegait("history", "--json", *words).lines)

    assert (ids(), ids("--last", 3), ids("--device", "d0", "--last", 1)) == ("0123", "123", "2")
    assert (ids("--status", "undetermined"), ids("--status", "known")) == ("0123", "")
    usual, whole = edgegait("history"), edgegait("history", "--last", 0)
    assert (len(usual.out.splitlines()), len(whole.out.splitlines())) == (2, 4)
    assert "--last 0" in usual.err and not whole.err
    assert edgegait("history", "--last", -1).refused("whole number")


def test_erasure_reaches_the_history(people, edgegait, home):
    uid = people.roster.uid("one")
    people.past.add(visit("named", "one"), "arrived", Evidence(JPEG), 0.9)
    people.past.add(visit("likely", likeliest=Likeliest("one", 0.7)), None, Evidence(JPEG))
    people.past.add(visit("other", ZOE))
    assert [set(seen.traits) for seen in people.history()] == [set(LABELS), set(), set(CADENCE)]
    edgegait("forget", "one", "--scope", "health")
    assert b"abnormal" not in on_disk(home) and not people.past.strides(uid)
    assert "hair" in people.past.visit("named").traits
    people.roster.set_until("one", date.today() - timedelta(1))
    assert [(v.id, v.likeliest) for v in people.history()] == [("likely", None), ("other", None)]
    people.forget("one")
    assert uid.encode() not in on_disk(home) and JPEG not in on_disk(home)
    assert [seen.id for seen in people.history()] == ["likely", "other"]


@pytest.mark.parametrize("kind", DAMAGES)
def test_a_damaged_history_is_set_aside(edgegait, reviewed, clip, kind):
    damage(reviewed / "history.db", kind)
    assert edgegait("forget", ZOE).code == edgegait("history").code == 0
    assert (reviewed / "history.db.damaged").read_bytes() == b""


def test_changing_people_keeps_their_visits_and_what_waits(people, edgegait, home, tmp_path):
    people.past.add(visit("a", "one", 1), "arrived")
    people.past.add(visit("b", ZOE), "left")
    with closing(Outbox(home)) as outbox:
        outbox.add(visit("a", "one"))
        assert edgegait("person", "rename", "one", ZOE.upper()).refused("merge")
        assert edgegait("person", "rename", "one", "=Ada", "--json").lines[0]["presence"] == "home"
        assert outbox.oldest()[1].person == "=Ada"
    edgegait("person", "groups", ZOE, "Staff", "residents")
    assert edgegait("person", "consent", "=ada", "--until", "2001-01-01").refused("past")
    (ada,) = edgegait(
        "person", "consent", "=ada", "identity,health", "--until", "2999-01-01", "--json"
    ).lines
    assert (set(ada["consents"]), ada["until"]) == ({"identity", "health"}, "2999-01-01")
    (ada,) = edgegait("person", "merge", ZOE, "=ada", "--json").lines
    assert (len(ada["walks"]), ada["groups"], ada["presence"]) == (
        4,
        ["residents", "staff"],
        "away",
    )
    assert ada["last_arrived"] < ada["last_left"] == ada["since"]

    table, archive = tmp_path / "weeks.csv", tmp_path / "ada.zip"
    assert edgegait("person", "walking", "=ada", "--csv", table).code == 0
    (week,) = csv.DictReader(table.read_text("utf-8-sig").splitlines())
    assert (week["person"], week["pace"], week["pace_unit"]) == ("'=Ada", "1.3", "m/s")
    assert edgegait("person", "export", "=ada", archive).code == 0
    with ZipFile(archive) as held:
        assert [seen["id"] for seen in json.loads(held.read("visits.json"))] == ["a", "b"]
        assert sum(name.startswith("walks/") for name in held.namelist()) == 4
    assert edgegait("person", "export", "=ada", archive).refused("exists")


def test_a_photo_is_added_and_dropped(people, faces, photo, edgegait):
    (one,) = edgegait("person", "add-photo", "one", photo(1), "--json").lines
    assert edgegait("forget", "one", "--photo", *one["photo_ids"], "--json").code == 0
    assert one["photos"] == 1 and not people["one"].photos


def test_a_door_follows_names_that_the_fleet_swaps(home, tmp_path):
    (tmp_path / "door").mkdir()
    fleet, door = SharedRoster(home), SharedRoster(tmp_path / "door")
    for renames in [], [("one", "x"), (ZOE, "one"), ("x", ZOE)]:
        for rename in renames:
            fleet.rename(*rename)
        for uid, digest in fleet.digests().items():
            door.adopt(uid, digest, fleet.record(uid))
        assert door.names() == fleet.names()
    with People.open(door.folder) as people, pytest.raises(InputError, match="fleet's folder"):
        people.rename("one", "other")


def test_which_way_someone_went():
    ways = [way_of(d, s) for s in ("outside", "inside", None) for d in ("approaching", "leaving")]
    assert ways == ["arrived", "left", "left", "arrived", None, None]
    assert way_of("passing", "outside") is None


@pytest.mark.parametrize(
    ("paces", "least", "most"),
    [(np.linspace(1, 0.85, 8), 90, 100), (np.ones(8), 0, 5), ([1] * 7 + [0.7], 0, 5)],
    ids=["slowing", "steady", "one bad week"],
)
def test_only_a_lasting_change_is_noted(paces, least, most):
    def is_noted(rng):
        days = [(7 * week + day, pace) for week, pace in enumerate(paces) for day in range(7)]
        monday = datetime(2027, 1, 4, 12).timestamp()
        strides = [
            Stride(monday + 86400 * day, 110, pace * rng.normal(1, 0.04), "m/s", None)
            for day, pace in days
        ]
        return bool(walking("", strides).changes)

    assert least <= sum(is_noted(np.random.default_rng(seed)) for seed in range(100)) <= most


def test_home_assistant_is_asked_and_its_answer_is_taken(rig, home, people, tmp_path):
    (home / "config.toml").write_text(
        f'broker = "{rig.mosquitto.url}"\ndevice = "door"\nreview_hours = 1\n'
        'allow_teaching = true\ncamera_side = "outside"'
    )
    people.past.add(visit("earlier", "one", 1), "left", None, 0.93)
    uid, pictures = people.roster.uid("one"), rig.mosquitto.subscribe("edgegait/door/picture")
    answers = rig.mosquitto.subscribe("edgegait/door/taught")
    rig.run(
        home, DOORWAY.save([replace(approach(STRANGER, 2), start_s=1)], tmp_path / "v.mp4", FPS)
    )
    question = rig.until("door/question", bool)
    assert pictures.get(timeout=20).payload.startswith(JPEG)
    state = rig.until("door/people", bool)[uid]
    assert (state["presence"], state["symmetry"], state["hair"]) == ("away", 0.93, "dark")
    for answer, is_taken in (
        (b"\xff", False),
        (json.dumps({"visit": question["visit"], "person": "one"}), True),
    ):
        rig.mosquitto.publish("edgegait/door/teach", answer)
        assert json.loads(answers.get(timeout=20).payload)["ok"] == is_taken
    assert len(people["one"].wardrobe) == 1
    people.set_consent("one", ["identity"])
    rig.until("door/people", lambda s: s[uid]["presence"] == "home" and "pace" not in s[uid])
    people.forget("one")
    rig.until("door/people", lambda states: uid not in states)


def test_a_fleet_keeps_one_history_and_teaches_only_by_signed_command(rig, home, clip, edgegait):
    shutil.copy(home / "roster.db", rig.folder)
    with (rig.folder / "config.toml").open("a") as config:
        config.write(f'broker = "{rig.mosquitto.url}"')
    rig.serve()
    door = rig.board("door")
    (door / "config.toml").write_text(
        'review_hours = 1\nallow_teaching = true\ncamera_side = "inside"'
    )
    rig.run(door, clip(STRANGER, 2))
    with People.open(rig.folder) as everywhere, People.open(door) as here:
        eventually(lambda: not rig.fleet.pending(), 60)
        seen = eventually(lambda: next((v for v in everywhere.history() if v.way), None), 60)
        eventually(lambda: seen.id in [v.id for v in here.history()])
        rig.mosquitto.publish("edgegait/door/teach", json.dumps({"visit": seen.id, "person": ZOE}))
        assert "from the walk" in edgegait("teach", seen.id, "one", "--data-dir", rig.folder).out
        assert [len(person.wardrobe) for person in here] == [1, 0]
        uid = everywhere.roster.uid("one")
        rig.until("fleet/people", lambda states: states[uid]["presence"] == "away")
        everywhere.rename("one", "Ada")
        eventually(lambda: here.past.visit(seen.id).person == "Ada")
