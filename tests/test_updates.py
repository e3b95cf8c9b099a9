"""Releases, from the operator's command to a door's slots, over a real broker."""

import os
import re
import shutil
import sqlite3
import threading
from contextlib import closing
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgegait.compute.runtime import shipped
from edgegait.config import Settings
from edgegait.fleet.operator import repository
from edgegait.fleet.operator.fleet import Fleet
from edgegait.fleet.operator.server import Server
from edgegait.fleet.protocol import CHUNK_BYTES, Chunk
from edgegait.storage.files import read_json
from edgegait.storage.slots import Installed, Slots, State
from tests.conftest import HOUSEHOLD, eventually
from tests.fleet_rig import names, wheel


def untested(*_):
    """In place of the self-test, for tests that are about the download."""


def is_untouched(door):
    slots = Slots(door)
    return slots.state == State() and not {"a", "b"} & {*os.listdir(slots.folder)}


def refuses(rig, door, words):
    """With no self-test to stop it, a release that got through would be installed."""
    updater = rig.updater(door, test=untested)
    said = rig.says("door", words)
    updater.hang_up()
    return said["installed_version"] == "0" and is_untouched(door)


@pytest.fixture
def release(edgegait, rig, tmp_path):
    def sign(*words, settings=None, fleet=None):
        if settings is not None:
            (tmp_path / "released.toml").write_text(settings)
            words += ("--config", tmp_path / "released.toml")
        result = edgegait("fleet", "release", fleet or rig.folder, *words)
        assert result.code == 0, result.err

    return sign


def test_settings_a_model_and_a_program_arrive_in_turn(rig, release, home, empty_scene, tmp_path):
    door = rig.board("door", like=home)
    rig.serve()
    rig.run(door, empty_scene)
    release(settings="max_fps = 20")
    rig.installed("door", 1)
    release("--model", shipped("gait.tflite"))
    rig.installed("door", 2)
    release("--wheel", wheel(tmp_path / "new.whl", {"__init__.py": '__version__ = "9.9"\n'}))
    assert rig.installed("door", 3)["title"] == "edgegait 9.9"
    assert rig.until("door/stats", lambda stats: stats["version"] == "9.9")["runtime"] == "litert"
    assert (Settings.load(door).max_fps, names(door)) == (20, sorted(HOUSEHOLD))


BROKEN = {
    "crashed": {"service/session.py": "MqttSession.tick = None\n"},
    "crashed on start": {"cli/run.py": "run = print\n"},
    "hung": {"service/session.py": "MqttSession.tick = lambda *_, **__: time.sleep(99)\n"},
    "self-test: RuntimeError: broken": {"__init__.py": "raise RuntimeError('broken')\n"},
    "no rollback could read": {
        "storage/state.py": "_MIGRATIONS.append(['ALTER TABLE notes RENAME TO other'])\n"
    },
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_program_is_rolled_back_once_and_for_all(
    rig, release, home, empty_scene, tmp_path, fault
):
    door = rig.board("door", like=home)
    rig.serve()
    release("--wheel", wheel(tmp_path / "bad.whl", BROKEN[fault]))
    rig.run(door, empty_scene)
    assert rig.says("door", fault)["installed_version"] == "0"
    eventually(lambda: rig.fleet.store.get("failed"))
    assert Slots(door).state.is_barred(rig.fleet.store.get("failed")[0])
    release(settings="max_fps = 20")  # which must not carry the broken wheel along
    rig.installed("door", 2)
    assert names(door) == sorted(HOUSEHOLD)


def test_a_model_that_gives_nonsense_is_never_used(rig, release, tmp_path):
    content = shipped("gait.onnx").read_bytes()
    bias = re.search(rb'"output":\[[^]]*,([^],]+)]', content).span(1)
    everyone = b"99".ljust(bias[1] - bias[0])  # The calibrator now names everyone.
    (tmp_path / "nonsense.onnx").write_bytes(content[: bias[0]] + everyone + content[bias[1] :])
    release("--model", tmp_path / "nonsense.onnx")
    rig.serve()
    rig.updater(door := rig.board("door"))
    rig.says("door", "cannot tell a rendered walker from a stranger")
    assert Slots(door).active is None


@pytest.mark.parametrize("settings", ['model = "gait-rendered"', "working_height = 96"])
def test_sound_but_unusual_settings_pass_the_self_test(rig, release, settings):
    release(settings=settings)
    rig.serve()
    assert rig.updater(rig.board("door")).switched.wait(60)


def test_a_self_test_that_is_killed_is_not_held_against_the_release(rig, release, tmp_path):
    shutdown = "import os\nos.kill(os.getpid(), 15)\n"
    release("--wheel", wheel(tmp_path / "new.whl", {"__init__.py": shutdown}))
    rig.serve()
    rig.updater(door := rig.board("door"))
    rig.says("door", "killed")
    assert list(Slots(door).state.strikes.values()) == [1]


def test_stopping_ends_a_self_test_and_the_updaters_thread(rig, release, tmp_path):
    release(
        "--wheel", wheel(tmp_path / "new.whl", {"__init__.py": "import time\ntime.sleep(99)\n"})
    )
    rig.serve()
    updater = rig.updater(door := rig.board("door"))
    eventually((door / "slots/a/scratch").exists)
    updater.hang_up()
    assert "updater" not in [thread.name for thread in threading.enumerate()]
    assert Slots(door).state == State()


def test_an_outage_during_the_trial_is_not_held_against_the_release(rig, release, empty_scene):
    door = rig.board("door")
    release(settings="max_fps = 20")
    stop_serving = rig.serve()
    updater = rig.updater(door, test=untested)
    assert updater.switched.wait(20)
    updater.hang_up()
    stop_serving()
    rig.mosquitto.stop()
    rig.run(door, empty_scene)
    eventually(lambda: "could not reach the broker" in Slots(door).state.last_failure, 30)
    rig.mosquitto.start()
    rig.serve()
    rig.installed("door", 1)


def test_a_release_for_one_door_first_halts_if_it_fails_there(rig, release, tmp_path):
    first, second = rig.board("first"), rig.board("second")
    with ZipFile(tmp_path / "escaping.whl", "w") as archive:
        archive.writestr("../../../escaped", "")
    release("--wheel", tmp_path / "escaping.whl", "--first", "first")
    rig.serve()
    rig.updater(second, test=untested)
    rig.says("second", "waits until it runs at first")
    rig.updater(first, test=untested)
    rig.says("first", "escapes its folder")
    rig.says("second", "halted")
    assert not list(tmp_path.rglob("escaped"))


def test_the_rest_follow_once_the_first_door_runs_it(rig, release, empty_scene):
    first, second = rig.board("first"), rig.board("second")
    release("--first", "first", settings="max_fps = 20")
    rig.serve()
    updater = rig.updater(second, test=untested)
    rig.says("second", "waits")
    rig.run(first, empty_scene)
    assert updater.switched.wait(60)


def test_a_changed_byte_is_refused(rig, release):
    release("--model", shipped("gait.onnx"))
    (target,) = rig.folder.glob("repository/targets/*.onnx")
    target.write_bytes(b"!" + target.read_bytes()[1:])
    rig.serve()
    assert refuses(rig, rig.board("door"), "not the one that was signed")


def test_another_fleets_release_is_refused(rig, release, tmp_path):
    door = rig.board("door")
    Fleet.create(tmp_path / "other")
    release(settings="max_fps = 20", fleet=tmp_path / "other")
    shutil.copytree(tmp_path / "other/repository", rig.folder / "repository", dirs_exist_ok=True)
    rig.serve()
    assert refuses(rig, door, "not signed by this fleet")


def test_an_older_version_is_refused(rig, release):
    release(settings="max_fps = 20")
    old = (stamp := rig.folder / "repository/metadata/timestamp.json").read_bytes()
    release("--first", rig.board("other").name, settings="max_fps = 30")
    rig.serve()
    updater = rig.updater(door := rig.board("door"), test=untested)
    rig.says("door", "waits")
    updater.hang_up()
    stamp.write_bytes(old)
    rig.fleet.revoke("other")  # nothing but its age now holds the first release back
    assert refuses(rig, door, "older than")


def test_expired_metadata_is_refused_until_the_keys_are_rotated(
    rig, release, edgegait, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setitem(repository._LIFE, "targets", -1)
        release(settings="max_fps = 20")
    rig.serve()
    updater = rig.updater(door := rig.board("door"), test=untested)
    rig.says("door", "expired, or this board's clock is wrong")
    assert is_untouched(door)
    assert "warning" in edgegait("fleet", "status", rig.folder, "--broker", rig.mosquitto.url).out
    assert edgegait("fleet", "rotate", rig.folder).code == 0
    assert updater.switched.wait(20)


def test_the_server_renews_what_is_short_lived_without_the_offline_keys(
    rig, release, edgegait, monkeypatch, tmp_path
):
    keys = (rig.folder / "offline-keys.json").rename(tmp_path / "keys.json")
    assert edgegait("fleet", "release", rig.folder, "--model", shipped("gait.onnx")).refused(
        "--keys"
    )
    with monkeypatch.context() as patch:
        patch.setitem(repository._LIFE, "timestamp", -1)
        release("--keys", keys, settings="max_fps = 20")
    rig.serve()
    assert rig.updater(rig.board("door"), test=untested).switched.wait(20)


@pytest.mark.parametrize(
    ("data", "words"),
    [(bytes(CHUNK_BYTES), "longer than it may be"), (b"", "endless")],
    ids=["long", "empty"],
)
def test_an_endless_download_is_refused(rig, release, data, words):
    class Endless(Server):
        def _answer(self, door, pull):
            return (
                Chunk(pull.id, "more", data)
                if pull.path.endswith("onnx")
                else super()._answer(door, pull)
            )

    release("--model", shipped("gait.onnx"))
    rig.serve(Endless)
    assert refuses(rig, rig.board("door"), words)


def test_a_download_goes_on_from_where_it_stopped(rig, release):
    offsets = []

    class Faltering(Server):
        def _answer(self, door, pull):
            if pull.path.endswith("onnx"):
                offsets.append(pull.offset // CHUNK_BYTES)
                if len(offsets) == 4:
                    return Chunk(pull.id, "refused", reason="tired")
            return super()._answer(door, pull)

    release("--model", shipped("gait.onnx"))
    rig.serve(Faltering)
    updater = rig.updater(door := rig.board("door"), test=untested)
    rig.says("door", "tired")
    updater.hang_up()
    assert rig.updater(door, test=untested).switched.wait(20)
    assert offsets[:6] == [0, 1, 2, 3, 3, 4]


@pytest.mark.parametrize("settings", ['broker = "elsewhere"', "max_fps = 0", "max_fsp = 20"])
def test_a_release_cannot_hold_a_doors_own_or_bad_settings(rig, edgegait, tmp_path, settings):
    (tmp_path / "bad.toml").write_text(settings)
    result = edgegait("fleet", "release", rig.folder, "--config", tmp_path / "bad.toml")
    assert result.refused(settings.split()[0])


def test_a_database_that_a_newer_release_added_to_still_opens(home):
    with closing(sqlite3.connect(home / "roster.db")) as database:
        database.executescript("ALTER TABLE people ADD COLUMN later; PRAGMA user_version = 2")
    assert names(home) == sorted(HOUSEHOLD)


@given(st.lists(st.sampled_from(["stage", "switch", "fail", "outage"]), max_size=12))
def test_the_slot_in_use_and_the_way_back_are_always_whole(tmp_path_factory, steps):
    slots = Slots(tmp_path_factory.mktemp("door"))
    for serial, step in enumerate(steps, 1):
        if step in ("stage", "switch"):
            idle = slots.clear_idle()
            if step == "switch":
                (idle / str(serial)).touch()
                slots.switch(Installed(idle.name, serial, serial), 5)
        else:
            slots.roll_back("test", surely=step == "fail")
        state = read_json(slots.folder / "state.json", State, missing=State())
        for kept in state.current, state.fallback:
            assert not (kept and kept.slot) or os.listdir(slots.folder / kept.slot) == [
                str(kept.serial)
            ]
        assert not state.is_barred(state.current.serial)
