"""Commands, the shared roster, and the broker's access rules."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.request import urlopen

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgegait import InputError
from edgegait.capture.sources import open_source
from edgegait.config import Settings
from edgegait.fleet.device.recovery import recover
from edgegait.fleet.protocol import Chunk, Command, Report, Restart, Status, decode, signed
from edgegait.gait.network import GaitModel
from edgegait.mqtt.broker import Broker
from edgegait.mqtt.connection import Connection, LinkError, Message
from edgegait.people.erasure import erase
from edgegait.roster.store import Roster
from edgegait.service.loop import Service
from edgegait.synthetic.doorway import DOORWAY, STRANGER, approach
from edgegait.web.invitation import Invitation
from tests.conftest import FPS, HOUSEHOLD, eventually, free_port, listens
from tests.fleet_rig import names


@pytest.fixture
def fleet(edgegait, rig):
    def command(name, *words):
        needs_broker = name in ("command", "status", "enrol")
        return edgegait(
            "fleet", name, rig.folder, *words, *(["--broker", rig.mosquitto.url] * needs_broker)
        )

    return command


@pytest.fixture
def enrol(edgegait, rig, clip):
    return lambda name, person, folder=None, take=0: edgegait(
        "enrol", name, clip(person, take), "--consent=identity", "--data-dir", folder or rig.folder
    )


def test_commands_are_obeyed_and_answered(rig, fleet, home, empty_scene):
    rig.run(door := rig.board("door", like=home), empty_scene)
    rig.until("door/stats", bool)
    assert json.loads(fleet("command", "door", "status").out)["runtime"] == "cpu"
    assert fleet("command", "door", "forget", "ONE").code == 0
    assert len(names(door)) == len(HOUSEHOLD) - 1
    assert fleet("command", "door", "forget", "one").refused("nobody called")
    assert fleet("command", "door", "set", "broker", "elsewhere").refused("door's own")
    assert fleet("command", "door", "set", "model", "missing.onnx").refused("missing.onnx")
    assert fleet("command", "door", "set", "model", "gait-tflite").code == 0
    rig.until("door/stats", lambda stats: stats["runtime"] == "litert")
    availability = rig.mosquitto.subscribe("edgegait/door/availability")
    assert fleet("command", "door", "restart").code == 0
    assert [availability.get(timeout=20).payload for _ in range(3)] == [
        b"online",
        b"offline",
        b"online",
    ]
    assert fleet("status").out.splitlines()[1].split()[:3] == ["door", "online", "0"]


def test_bad_commands_are_refused_with_a_reason(rig, empty_scene):
    rig.run(rig.board("door"), empty_scene)
    rig.until("door/stats", bool)
    replies, key, now = (
        rig.mosquitto.subscribe("edgegait/door/reply"),
        rig.fleet.keys.signing,
        time.time(),
    )
    good = signed(Command("1", "door", now, now + 99, Status()), key)
    for payload, words in [
        (good, "runtime"),
        (good, "replay"),
        (good[64:], "not signed"),
        (b"", "not signed"),
        (signed(Command("2", "door", now + 1, now + 99, Restart()), bytes(32)), "not signed"),
        (signed(Command("3", "other", now + 1, now + 99, Restart()), key), "another door"),
        (signed(Command("4", "door", now + 1, now - 1, Restart()), key), "expired"),
        (signed(["nonsense"], key), "malformed"),
        (bytes(900_000), "too large"),
    ]:
        rig.mosquitto.publish(
            "edgegait/door/command", bytes(20_000_000 * (words == "too large")) or payload
        )
        if words == "too large":  # the broker holds back what is larger still
            rig.mosquitto.publish("edgegait/door/command", payload)
        assert words in json.loads(replies.get(timeout=20).payload)["text"]


def test_a_board_in_no_fleet_accepts_nothing(rig, home, empty_scene):
    (home / "config.toml").write_text(f'broker = "{rig.mosquitto.url}"\ndevice = "door"')
    rig.serve()
    rig.run(home, empty_scene)
    rig.until("door/stats", bool)
    heard = [rig.mosquitto.subscribe(f"edgegait/door/{topic}") for topic in ("reply", "pull")]
    order = Command("1", "door", time.time(), time.time() + 99, Restart())
    rig.mosquitto.publish("edgegait/door/command", signed(order, rig.fleet.keys.signing))
    time.sleep(1)
    assert all(messages.empty() for messages in heard)


@given(
    st.binary(max_size=200) | st.text('{}[]":,0ae-', max_size=200).map(str.encode), st.booleans()
)
def test_any_bytes_decode_or_are_malformed(payload, binary):
    for kind in Chunk, Command, Report:
        try:
            assert isinstance(decode(payload, kind, binary=binary), kind)
        except InputError as error:
            assert str(error) == "the message is malformed"


def test_one_enrolment_reaches_every_door_unreadably(rig, enrol, edgegait, clip):
    wire = rig.mosquitto.subscribe("#")
    rig.serve()
    doors = [rig.board(name) for name in ("front", "back")]
    enrol("Zoë", 2, doors[0])  # the same person, enrolled at one door beforehand
    for door in doors:
        rig.updater(door)
    for name, person, take in ("Zoë", 1, 0), ("Zoë", 1, 1), ("other", 3, 0), ("other", 3, 1):
        enrol(name, person, take=take)
    eventually(lambda: not rig.fleet.pending())
    assert (
        json.loads(edgegait("identify", clip(1, 2), "--json", "--data-dir", doors[1]).out)["person"]
        == "Zoë"
    )
    with closing(Roster(doors[0])) as roster:
        assert len(roster.person("Zoë").walks) == 3
    assert not any(b"Zo\xc3\xab" in m.payload or b"bits.npy" in m.payload for m in list(wire.queue))
    assert not any(topic.endswith("chunk") for topic in rig.mosquitto.retained("#"))


def test_forget_reaches_an_offline_door_and_no_back_up_undoes_it(
    rig, fleet, enrol, edgegait, tmp_path
):
    stop_serving = rig.serve()
    front, back = rig.board("front"), rig.board("back")
    enrol("gone", 1), enrol("stays", 2)
    rig.updater(front)
    away = rig.updater(back)
    eventually(lambda: not rig.fleet.pending())
    away.hang_up()
    assert fleet("backup", tmp_path / "old.zip").code == 0
    assert "back" in edgegait("forget", "gone", "--data-dir", rig.folder).out
    eventually(lambda: rig.fleet.pending() == ["back"] and names(front) == ["stays"])
    stop_serving()
    rig.folder = tmp_path / "restored"
    assert fleet("restore", tmp_path / "old.zip").code == 0
    assert names(rig.folder) == ["gone", "stays"]
    rig.serve()
    rig.updater(back)
    eventually(lambda: names(back) == names(rig.folder) == names(front) == ["stays"])


def test_someone_forgotten_at_one_door_is_missed_there_until_enrolled_again(
    rig, fleet, enrol, empty_scene
):
    def roster_column():
        return fleet("status").out.splitlines()[1].split()[3]

    rig.serve()
    enrol("one", 1)
    rig.run(door := rig.board("door"), empty_scene)
    eventually(lambda: not rig.fleet.pending())
    assert fleet("command", "door", "forget", "one").code == 0
    enrol("two", 2)
    eventually(lambda: roster_column() == "lacks-1")
    assert names(door) == ["two"]
    enrol("one", 1, take=1)
    eventually(lambda: roster_column() == "current")
    assert names(door) == ["one", "two"]


def test_a_door_with_damaged_files_fetches_its_roster_again(rig, enrol, empty_scene):
    rig.serve()
    enrol("stays", 1), enrol("gone", 2)
    updater = rig.updater(door := rig.board("door"))
    eventually(lambda: not rig.fleet.pending())
    erase(door, "gone")
    updater.report()
    updater.hang_up()
    recover(door)
    for file in "roster.db", "outbox.db", "commanded.json", "fleet.json", "slots/state.json":
        (door / file).write_bytes(b"")
    rig.run(door, empty_scene)
    problem = rig.until("door/stats", lambda stats: stats["problem"])["problem"]
    assert problem.endswith("commanded.json, fleet.json, outbox.db, roster.db, state.json")
    eventually(lambda: names(door) and not rig.fleet.pending())
    assert names(door) == ["stays"]


def test_setting_a_model_leaves_the_roster_for_the_next_start(rig, fleet, home, clip):
    door = rig.board("door", like=home)
    service = Service(
        door, Settings.load(door), lambda s: open_source(str(clip(1, 0)), s), print, loop=True
    )
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(service.run)
        rig.until("door/stats", bool)
        assert fleet("command", "door", "set", "model", "gait-tflite").code == 0
        running.result(20)
    with closing(Roster(door)) as roster:
        vectors = roster.vectors(GaitModel.load("gait-tflite").name)
    assert service.wants_restart and {vector for *_, vector in vectors} == {None}


def test_a_new_board_gets_everything_back_and_a_revoked_one_nothing(rig, fleet, enrol, tmp_path):
    rig.serve()
    enrol("one", 1)
    (old := rig.board("door")).joinpath("commanded.json").write_text('{"max_fps": 20}')
    dead = rig.updater(old)
    eventually(lambda: not rig.fleet.pending())
    assert fleet("replace", "door").code == 0
    enrol("two", 2)
    rig.says("door", "not sealed with this door's key")
    dead.hang_up()
    rig.updater(new := rig.board("new", rig.folder / "doors/door.json"))
    eventually(lambda: names(new) == ["one", "two"])
    assert (Settings.load(new).max_fps, Settings.load(new).device) == (20, "door")
    assert fleet("revoke", "door").code == 0
    enrol("three", 3)
    rig.says("door", "revoked")
    assert (names(old), names(new)) == (["one"], ["one", "two"])


@pytest.mark.parametrize(("answer", "people"), [("y", ["new"]), ("", [])])
def test_enrolling_at_a_door_needs_the_operators_word(
    rig, fleet, clip, monkeypatch, answer, people
):
    monkeypatch.setattr("builtins.input", lambda _: answer)
    rig.serve()
    rig.run(door := rig.board("door"), clip(STRANGER, 0))
    rig.until("door/stats", bool)
    assert fleet("enrol", "door", "new", "--consent=identity", "--seconds=6").code == (not people)
    eventually(lambda: not rig.fleet.pending())
    assert names(door) == people


def test_enrolling_at_a_door_refuses_walks_of_two_people(rig, fleet, tmp_path):
    video = DOORWAY.save(
        [approach(1, 0), approach(STRANGER, 0, start_s=5.5)], tmp_path / "two.mp4", FPS
    )
    rig.run(rig.board("door"), video)
    rig.until("door/stats", bool)
    assert fleet("enrol", "door", "new", "--consent=identity", "--seconds=11").refused(
        "different people"
    )


def test_the_brokers_rules_confine_each_door(rig, fleet, enrol):
    front, back = rig.board("front"), rig.board("back")
    fleet("revoke", "back")
    rig.mosquitto.stop()
    rules = rig.folder / "mosquitto"
    rig.mosquitto.start(
        *(rules / "edgegait.conf").read_text().replace("/etc/mosquitto", str(rules)).splitlines()
    )
    rig.serve()
    enrol("one", 1)
    updater = rig.updater(front)
    eventually(lambda: names(front) == ["one"])
    updater.hang_up()

    def connection(folder):
        return Connection(Broker(Settings.load(folder), folder), "", None, heard.append, list)

    heard = []
    with connection(front) as door:
        door.begin(["edgegait/back/#"])
        door.publish(Message("homeassistant/device/edgegait-front/config", ""))
        for topic in (
            "edgegait/back/visit",
            "edgegait/fleet/news",
            "homeassistant/device/edgegait-back/config",
        ):
            with pytest.raises(LinkError, match="Not authorized"):
                door.publish(Message(topic, "x"))
    with pytest.raises(LinkError, match="refused the login"), connection(back):
        pass
    assert not heard


def test_mistakes_get_one_line_and_spoil_nothing(rig, fleet, edgegait, tmp_path):
    door, keys = rig.board("door"), (rig.folder / "fleet-keys.json").read_bytes()
    assert fleet("init").refused("not empty")
    assert fleet("add-door", "door").refused("taken")
    assert fleet("add-door", "../door").refused("letters")
    assert fleet("revoke", "nowhere").refused("no door")
    assert fleet("backup", rig.folder / "fleet-keys.json").refused("exists")
    assert edgegait("fleet", "serve", tmp_path).refused("not a fleet")
    assert edgegait("join", rig.folder / "config.toml").refused("config.toml")
    edgegait("fleet", "init", tmp_path / "other")
    assert edgegait("join", tmp_path / "other/join.json", "--data-dir", door).refused(
        "another fleet"
    )
    assert (rig.folder / "fleet-keys.json").read_bytes() == keys
    assert {
        p.stat().st_mode & 0o077 for f in (rig.folder, door) for p in f.rglob("*") if p.is_file()
    } == {0}


def test_status_lists_every_door_while_one_is_talking(rig, fleet):
    for door in "a", "b":
        rig.mosquitto.publish(f"edgegait/{door}/update", '{"installed_version": "7"}', retain=True)
    address = ["-h", "127.0.0.1", "-p", str(rig.mosquitto.port)]
    talk = [
        "-t",
        "edgegait/a/availability",
        "-m",
        "online",
        "--repeat",
        "99999",
        "--repeat-delay",
        "0.001",
    ]
    with subprocess.Popen(["mosquitto_pub", *address, *talk]) as talker:
        rows = fleet("status").out.splitlines()[1:]
        talker.kill()
    assert [row.split()[:3] for row in rows] == [["a", "online", "7"], ["b", "unseen", "7"]]


@pytest.mark.parametrize(
    ("states", "code"),
    [("online online", 0), ("online offline", 1), ("offline offline", 1), ("", 1)],
)
def test_status_fails_when_a_door_is_offline(rig, fleet, states, code):
    rig.board("a"), rig.board("b")
    for door, state in zip("ab", states.split(), strict=False):
        rig.mosquitto.publish(f"edgegait/{door}/availability", state, retain=True)
    assert fleet("status").code == code


def test_a_signed_command_opens_the_page_and_a_new_board_gets_its_marks(rig, fleet, empty_scene):
    rig.serve()
    rig.run(rig.board("door"), empty_scene)
    rig.until("door/stats", bool)
    replies = rig.mosquitto.subscribe("edgegait/door/reply")
    busy = fleet("command", "door", "setup", "127.0.0.1", rig.mosquitto.port)
    assert busy.refused("try another port") and not busy.out
    replies.get(timeout=5)
    url = fleet("command", "door", "setup", "127.0.0.1", port := free_port()).out.split()[1]
    assert url.split("/")[3].encode() not in replies.get(timeout=5).payload
    eventually(lambda: listens(port))
    urlopen(f"{url}placement", b'{"door": [0.5, 0.9]}').close()
    eventually(lambda: rig.fleet.reports().get("door", Report()).placement)
    fleet("replace", "door")
    assert Settings.load(rig.board("new", rig.folder / "doors/door.json")).door == (0.5, 0.9)


def test_a_bundle_can_ask_for_the_page_at_first_boot(rig, fleet):
    said = fleet("add-door", "door", "--setup", "127.0.0.1").out
    assert Invitation.read(rig.board("door", rig.folder / "doors/door.json")).url("") in said
