"""A SIGKILL at every step of each kind of update: before each call that changes the data folder."""

import itertools
import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from edgegait.compute.runtime import shipped
from edgegait.storage.slots import Slots, python_in
from tests.conftest import HOUSEHOLD, eventually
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
