"""Blows to a door that is being updated: a SIGKILL at every step, and damage to each state file."""

import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from edgegait.compute.runtime import shipped
from edgegait.errors import InputError
from edgegait.storage.slots import Slots, python_in
from tests.conftest import DAMAGES, HOUSEHOLD, damage, eventually
from tests.fleet_rig import names, wheel

# Counts changes across the supervisor, the service and the self-test, and kills them all at the
# nth. Of the hundred files that a wheel unpacks, it counts a few.
HOOK = """
import os, signal, sys
folder, tally, last = os.environ["KILL_IN"], os.environ["KILL_TALLY"], int(os.environ["KILL_AT"])
def hook(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or event in ("os.rename", "os.remove", "shutil.rmtree", "shutil.copyfile"):
        path = str(arguments[0])
        counts = "/site/edgegait/" not in path or path.endswith(("door.py", "mask.onnx"))
        if path.startswith(folder) and counts:
            with open(tally, "ab", buffering=0) as file:
                file.write(b".")
            if os.path.getsize(tally) >= last:
                os.killpg(0, signal.SIGKILL)
sys.addaudithook(hook)
"""


@pytest.mark.parametrize("kind", ["config", "model", "wheel"])
def test_every_kill_leaves_a_working_door(rig, edgegait, home, clip, empty_scene, tmp_path, kind):
    (tmp_path / "sitecustomize.py").write_text(HOOK)
    (home / "config.toml").write_text("trial_s = 30")  # a busy machine may take long to start it
    (tmp_path / "new.toml").write_text("max_fps = 20")
    file = {
        "config": tmp_path / "new.toml",
        "model": shipped("gait.tflite"),
        "wheel": wheel(tmp_path / "new.whl"),
    }[kind]
    edgegait("fleet", "release", rig.folder, f"--{kind}", file)
    pristine, door, tally = rig.board("door", like=home), tmp_path / "board", tmp_path / "tally"
    rig.serve()
    words, left_on = ["run", "--source", str(empty_scene), "--loop", "--data-dir", str(door)], []

    def is_done():
        return Slots(door).state.current.number == 1 and not Slots(door).state.on_trial

    for step in itertools.count(1):
        (
            shutil.rmtree(door, ignore_errors=True),
            shutil.copytree(pristine, door),
            tally.write_bytes(b""),
        )
        hooked = {
            "PYTHONPATH": str(tmp_path),
            "KILL_IN": str(door),
            "KILL_TALLY": str(tally),
            "KILL_AT": str(step),
        }
        with subprocess.Popen(
            [sys.executable, "-m", "edgegait", *words],
            env=os.environ | hooked,
            start_new_session=True,
        ) as process:
            eventually(lambda process=process: process.poll() is not None or is_done(), 90)
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                break
        left_on.append(Slots(door).state.current.number)
        identify = python_in(
            Slots(door).active,
            "edgegait",
            "identify",
            str(clip(1, 2)),
            "--json",
            "--data-dir",
            str(door),
        )
        assert json.loads(subprocess.check_output(identify))["person"] == "one"
        assert names(door) == sorted(HOUSEHOLD)
        with subprocess.Popen([sys.executable, "-m", "edgegait", *words]) as process:
            try:
                eventually(is_done, 90)
            finally:
                process.terminate()
    print(
        f"\n{kind}: {len(left_on)} kills left {left_on.count(0)} on the old release and"
        f" {left_on.count(1)} on the new"
    )
    assert {*left_on} == {0, 1}


def test_damage_to_any_state_file_leaves_a_door_that_takes_the_next_release(
    rig, edgegait, home, clip, tmp_path
):
    def release(max_fps):
        (tmp_path / "new.toml").write_text(f"max_fps = {max_fps}")
        edgegait("fleet", "release", rig.folder, "--config", tmp_path / "new.toml")

    def run_until_it_names_its_walker(door, number):
        process = rig.run(door, clip(1, 2))
        eventually(lambda: is_running(door, number), 180)
        rig.until("door/visit", lambda visit: visit["person"] == "one")
        process.terminate(), process.wait()

    def is_running(door, number):
        with suppress(InputError):  # the supervisor has not yet set a damaged state aside
            return (state := Slots(door).state).current.number == number and not state.on_trial

    shutil.copy(home / "roster.db", rig.folder)
    pristine, door = rig.board("door"), tmp_path / "board"
    rig.serve()
    release(20)
    run_until_it_names_its_walker(pristine, 1)
    release(25)
    patterns = "*.db", "*.json", "slots/*.json", "slots/a/*.json", "slots/metadata/*.json"
    files = sorted(path.relative_to(pristine) for p in patterns for path in pristine.glob(p))
    # A database gets every kind of damage. All three do the same to JSON, so it gets one.
    blows = [
        (file, kind)
        for turn, file in enumerate(files)
        for kind in (DAMAGES if file.suffix == ".db" else [DAMAGES[turn % 3]])
    ]
    for file, kind in blows:
        shutil.rmtree(door, ignore_errors=True)
        shutil.copytree(pristine, door, symlinks=True)
        damage(door / file, kind)
        run_until_it_names_its_walker(door, 2)
        assert names(door) == sorted(HOUSEHOLD)
    print(f"\n{len(blows)} blows to {len(files)} files:", *files)
