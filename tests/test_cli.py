import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import datetime

import cv2
import pytest

from edgegait.capture.sources import open_source
from edgegait.compute.runtime import shipped

FIELDS = (
    "schema id device phase status person confidence evidence reason likeliest direction time"
    " start_s end_s delayed traits"
)


def test_identify_prints_one_line_for_each_visit(edgegait, home, clip):
    lines = edgegait("identify", clip(1, 2), clip(2, 2), "--json").out.splitlines()
    first, second = map(json.loads, lines)
    assert list(first) == [*FIELDS.split(), "source"]
    assert (first["person"], second["person"], second["source"]) == (
        "one",
        "Zoë / #2+",
        str(clip(2, 2)),
    )
    assert datetime.strptime(first["time"], "%Y-%m-%dT%H:%M:%S.%f%z")
    assert "one (" in edgegait("identify", clip(1, 2)).out


def test_annotate_draws_on_every_frame_and_never_over_a_source(edgegait, home, clip, tmp_path):
    edgegait("identify", clip(1, 2), "--annotate", tmp_path / "out.mp4")
    drawn = [frame for frame, _ in open_source(str(tmp_path / "out.mp4")).frames()]
    assert len(drawn) == open_source(str(clip(1, 2))).length
    green = [cv2.inRange(frame, (0, 160, 0), (100, 255, 100)).any() for frame in drawn]
    assert any(green)
    assert not green[0]
    assert edgegait("identify", clip(1, 2), "--annotate", clip(1, 2)).refused("overwrite")
    assert edgegait("identify", clip(1, 2), "--annotate", tmp_path / "no/out.mp4").refused(
        "cannot write"
    )


def test_a_folder_of_frames_may_change_size(edgegait, home, clip, tmp_path):
    for number, (frame, _) in enumerate(open_source(str(clip(1, 2))).frames()):
        cv2.imwrite(str(tmp_path / f"{number}.png"), frame if number > 3 else frame[:100, :200])
    (home / "config.toml").write_text("folder_fps = 15")
    assert json.loads(edgegait("identify", tmp_path, "--json").out)["person"] == "one"


@pytest.mark.parametrize(
    "command", [["identify"], ["run", "--source"], ["enrol", "--consent=identity", "one"]]
)
@pytest.mark.parametrize("name", ["missing.mp4", "empty.mp4", "cut.mp4", "notes.txt", "data"])
def test_a_bad_source_gets_one_line(edgegait, home, clip, tmp_path, command, name):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "cut.mp4").write_bytes(clip(1, 0).read_bytes()[:9000])
    (tmp_path / "notes.txt").write_text("not a video\n" * 900)
    before = (home / "roster.db").read_bytes()
    assert edgegait(*command, tmp_path / name).refused(name)
    assert (home / "roster.db").read_bytes() == before


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"working_hieght = 240", "working_hieght"),
        (b'working_height = "tall"', "working_height"),
        (b"max_fps = nan", "max_fps"),
        (b'device = "front/door"', "device"),
        (b"device = front", "line 1"),
        (b'model = "nowhere.onnx"', "nowhere.onnx"),
        ('device = "door"'.encode("utf-16"), "UTF-8"),
        (b"#" * 70_000, "larger"),
        (b"a = " + b"[" * 9000, "config.toml"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_setting_is_named(edgegait, folder, clip, content, cause):
    (folder / "config.toml").write_bytes(content)
    assert edgegait("identify", clip(1, 2)).refused(cause)


def test_settings_as_notepad_saves_them(edgegait, folder, clip):
    (folder / "config.toml").write_bytes(
        '\ufeffdevice = "entre\u0301e"\r\nmqtt_version = 5\r\n'.encode()
    )
    assert json.loads(edgegait("identify", clip(1, 2), "--json").out)["device"] == "entrée"


@pytest.mark.parametrize(
    ("model", "length"), [("gait.onnx", 5000), ("gait.onnx", 0), ("mask.onnx", None)]
)
def test_a_damaged_or_wrong_model_is_named(edgegait, folder, clip, model, length):
    (folder / "mine.onnx").write_bytes(shipped(model).read_bytes()[:length])
    (folder / "config.toml").write_text('model = "mine.onnx"')
    assert edgegait("identify", clip(1, 2)).refused("mine.onnx")


@pytest.mark.parametrize(
    "damage", [lambda whole: b"x" * 200 + whole[200:], lambda whole: whole[:5000]]
)
def test_a_damaged_roster_is_named_and_left_alone(edgegait, home, clip, damage):
    (home / "roster.db").write_bytes(damaged := damage((home / "roster.db").read_bytes()))
    for command in (
        ["people"],
        ["identify", clip(1, 2)],
        ["enrol", "x", clip(1, 2), "--consent=identity"],
    ):
        assert edgegait(*command).refused("roster.db")
    assert (home / "roster.db").read_bytes() == damaged


def test_a_roster_from_a_later_release_is_refused(edgegait, home):
    with closing(sqlite3.connect(home / "roster.db")) as database:
        database.execute("PRAGMA user_version = 100")
    assert edgegait("people").refused("newer edgegait")


def test_run_prints_events_loads_nothing_heavy_and_writes_nothing_at_home(home, clip, tmp_path):
    (user := tmp_path / "user").mkdir()
    command = [sys.executable, "-X", "importtime", "-m", "edgegait", "run", "--source", clip(1, 2)]
    done = subprocess.run(
        command, capture_output=True, text=True, check=True, env=os.environ | {"HOME": str(user)}
    )
    assert [json.loads(line)["phase"] for line in done.stdout.splitlines()] == ["decided", "ended"]
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert not imported & {"torch", "scipy", "sklearn", "matplotlib", "edgegait.lab"}
    assert not list(user.iterdir())


def test_the_demo_names_its_walkers_over_its_own_broker(edgegait, tmp_path):
    lines = edgegait("demo", "--video", tmp_path / "demo.mp4").out.splitlines()
    visits = [
        json.loads(line.split(" ", 1)[1])
        for line in lines
        if line.startswith("edgegait/demo/visit")
    ]
    ended = [visit["person"] or visit["status"] for visit in visits if visit["phase"] == "ended"]
    assert ended == ["walker-2", "stranger", "walker-1", "walker-3"]
    assert open_source(str(tmp_path / "demo.mp4")).length > 100


def test_a_terminal_without_accents_gets_escapes(home):
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert rb"Zo\xeb" in subprocess.check_output(
        [sys.executable, "-m", "edgegait", "people"], env=ascii_only
    )


def test_a_report_on_ones_own_clips(edgegait, clip, tmp_path):
    for person in 1, 2:
        (own := tmp_path / "clips" / str(person)).mkdir(parents=True)
        (own / "Thumbs.db").touch()
        for take in 0, 2:
            shutil.copy(clip(person, take), own)
    result = edgegait("evaluate", "--clips", tmp_path / "clips", "--report", tmp_path / "report")
    assert "enrolled named rightly: 100.0% of 2" in result.out
    assert "clips.png" in (tmp_path / "report/report.md").read_text()
    assert cv2.imread(str(tmp_path / "report/clips.png")).std() > 10
