"""The quicker protocols, held to a little under the published figures."""

import json
import subprocess

import pytest

from edgegait import Pipeline
from edgegait.capture.sources import open_source
from edgegait.lab.evaluation import doors, doorsteps, masks, video, vision
from edgegait.lab.evaluation.figures import Bench
from edgegait.lab.evaluation.site import play


@pytest.fixture(scope="module")
def bench(data):
    return Bench(public=data)


def values(figures):
    return {figure.name: figure.value for figure in figures}


def test_cross_view_accuracy(bench):
    found = values(masks.cross_view(bench))
    assert found["NM"] >= 0.955
    assert found["BG"] >= 0.925
    assert found["CL"] >= 0.815


def test_at_most_one_stranger_in_a_hundred_is_named_at_a_camera_that_nothing_was_fitted_to(bench):
    clips = doors.kth_footage(bench, "fisheye")
    enrolled, played = (doors.labelled(clips, label) for label in ("d1_a", "d1_b"))
    found = values(doors.door_figures(bench, "", enrolled, played, (1, 5)))
    for name, most in ("strangers named", 0.01), ("false alarms", 0.02):
        assert max(found[f", {size} enrolled: {name}"] for size in (1, 5)) <= most


def test_real_people_make_one_visit_and_real_things_none(bench, home):
    assert (
        values(doorsteps.street_people(bench, slice(600, 640)))["one visit, kept while they stand"]
        >= 0.9
    )
    with Pipeline.open(home) as pipeline:
        clips = (
            open_source(str(bench.data / "sbi" / f"{name}.mp4")) for name in ("highwayi", "foliage")
        )
        assert sum(len(play(pipeline, clip.frames())) for clip in clips) <= 1


def test_whole_frame_masks_with_holes_and_specks(bench):
    found = values(masks.casia_a(bench))
    assert [found[f"direction {view}"] for view in ("00", "45", "90")] == [1, 1, 1]


def test_video_to_identity(bench):
    found = values(video.kth(bench))
    assert found["exactly one visit"] >= 0.97
    assert found["enrolled named rightly"] >= 0.85
    assert found["a wrong name"] <= 0.01
    assert found["enrolled called stranger"] <= 0.03


def test_masks_and_tracks(bench):
    assert min(values(vision.cdnet(bench)).values()) >= 0.9
    assert values(vision.pets(bench))["IDF1"] >= 0.6  # One grey level can move it by 0.1.


def test_a_crowd_at_a_real_door_gets_no_name(edgegait, home, data):
    lines = edgegait("identify", data / "chokepoint/p2e_s5_c1.mp4", "--json").out.splitlines()
    assert {json.loads(line)["person"] for line in lines} == {None}


def test_a_real_walk_reaches_mosquitto_sub_with_its_name(edgegait, data, mosquitto):
    for name in "person01", "person03":
        edgegait("enrol", name, *sorted(data.glob(f"kth/{name}_*_a.mp4")), "--consent=identity")
    address = ["-h", "127.0.0.1", "-p", str(mosquitto.start().port), "-q", "1"]
    listen = [
        "mosquitto_sub",
        *address,
        "-c",
        "-i",
        "watcher",
        "-t",
        "edgegait/+/visit",
        "-W",
        "20",
    ]
    subprocess.run([*listen, "-E"], check=True)  # the broker now keeps its messages
    edgegait("run", "--source", data / "kth/person03_d1_b.mp4", "--broker", mosquitto.url)
    assert json.loads(subprocess.check_output([*listen, "-C", "1"]))["person"] == "person03"
