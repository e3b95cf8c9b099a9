from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgegait.config import Settings
from edgegait.people.enrolment import tracklets_in
from edgegait.pipeline import Pipeline
from edgegait.synthetic.body import Body
from edgegait.synthetic.doorway import DOORWAY, approach, crossing
from edgegait.synthetic.figure import Outfit, Walk
from edgegait.tracking.tracker import Tracker
from edgegait.vision.boxes import Box, merged
from edgegait.vision.detector import Detection
from edgegait.vision.person import Kind
from tests.conftest import FPS


def overlaps(walk, frames, scene=DOORWAY):
    """For each frame, the time and how well the masks found fit the true one."""
    pipeline = Pipeline(Settings())
    for frame, seconds in frames:
        pipeline.process(frame, seconds)
        truth, found = scene.camera.paint(walk.solids(seconds)) > 0, np.zeros(frame.shape[:2], bool)
        for body in pipeline.scene.bodies_at(pipeline.pacer.ms):
            found |= body.mask_in(pipeline.scene.view) > 0
        either = (truth | found).sum()
        yield seconds, (truth & found).sum() / either if either else 1


def people(frames):
    return tracklets_in("", frames, Settings())


def test_a_long_shadow_is_left_out_of_the_mask():
    walk, scene = approach(1, 0), replace(DOORWAY, sun=(1.2, -0.3))
    assert min(fit for t, fit in overlaps(walk, scene.film([walk], FPS)) if 1.5 < t < 3) > 0.8


def test_someone_in_the_first_frame_leaves_no_ghost():
    walk = replace(crossing(1, 0), start=(-1.5, 4.2), end=(2.0, 4.2), start_s=0)
    fits = overlaps(walk, DOORWAY.film([walk], FPS))
    assert min(fit for t, fit in fits if 1 < t < walk.end_s) > 0.75


def test_someone_who_stands_still_is_kept():
    walk = replace(approach(1, 0), end=(0, 3.5), linger_s=40)
    fits = overlaps(walk, DOORWAY.film([walk], 5))
    assert min(fit for t, fit in fits if 3 < t < walk.end_s) > 0.8


DISTURBANCES = {
    "exposure drift": lambda frame, t: frame * (1 - 0.08 * t),
    "light switch": lambda frame, t: frame * (np.linspace(0.2, 0.7, 320)[:, None] if t > 1 else 1),
    "shake": lambda frame, t: np.roll(
        frame, np.random.default_rng(int(t * 99)).integers(2, size=2), (0, 1)
    ),
}


@pytest.mark.parametrize("disturb", DISTURBANCES.values(), ids=DISTURBANCES)
def test_a_disturbed_camera_still_sees_exactly_one_person(disturb):
    film = DOORWAY.film([approach(1, 0, start_s=2.5)], FPS)
    (tracklet,) = people((disturb(frame, t).astype(np.uint8), t) for frame, t in film)
    assert tracklet.track.first_ms >= 2500
    assert tracklet.periods


@pytest.mark.parametrize("fps", [7, 25])
def test_people_who_cross_keep_their_tracks(fps):
    walks = [
        Walk(Body.random(1), (-4, 4.2), (4, 4.2), 0.5, outfit=Outfit.random(1)),
        Walk(Body.random(2), (4, 4.6), (-4, 4.6), 0.5, outfit=Outfit.random(2)),
    ]
    tracklets = people(DOORWAY.film(walks, fps))
    ends = sorted((p.walk().boxes[0].left < 160, p.track.box.left < 160) for p in tracklets)
    assert ends == [(False, True), (True, False)]
    assert all(box.width < 0.8 * box.height for p in tracklets for box in p.walk().boxes)


def test_people_who_cross_keep_their_tracks_at_five_frames_a_second():
    walks = [
        Walk(Body.random(1), (-4, 4.2), (4, 4.2), 0.5, outfit=Outfit.random(1)),
        Walk(Body.random(2), (4, 4.6), (-4, 4.6), 0.5, outfit=Outfit.random(2)),
    ]
    ways = [
        (p.trajectory.direction(), p.track.box.left < 160) for p in people(DOORWAY.film(walks, 5))
    ]
    assert sorted(ways) == [("passing", False), ("passing", True)]


def followed(sightings):
    """The tracks of people among (ms, left, grey level, kind)."""
    tracker, ended = Tracker(Box(0, 0, 640, 240)), []
    for ms, left, level, kind in sightings:
        seen = left and Detection(Box(left, 50, left + 30, 150), None, (level,) * 6, kind, 99)
        ended += tracker.update([seen] if seen else [], ms)
    return [track for track in ended + tracker.tracks if track.is_person]


def walking(times, level=40):
    return [(ms, 10 + ms // 6, level, Kind.WALKER) for ms in times]


@pytest.mark.parametrize("kind", [Kind.WALKER, Kind.THING])
def test_someone_who_stops_short_keeps_their_track_however_they_then_look(kind):
    standing = [(ms, 210, 40, kind) for ms in range(1700, 5000, 100)]
    (track,) = followed(walking(range(0, 1201, 100)) + standing)
    assert track.last_ms == 4900


@pytest.mark.parametrize(("level", "count"), [(41, 1), (90, 2)])
def test_other_clothes_after_a_gap_are_another_person_even_if_briefly_seen(level, count):
    gap = [(ms, None, 0, None) for ms in range(1100, 1500, 100)]
    after = walking(range(1500, 2000, 100), level)
    assert len(followed(walking(range(0, 1001, 100)) + gap + after)) == count


corners = st.tuples(
    st.integers(0, 200), st.integers(0, 140), st.integers(1, 60), st.integers(8, 100)
)
boxes = corners.map(lambda c: Box(c[0], c[1], c[0] + c[2], c[1] + c[3]))


@given(st.lists(boxes, max_size=10))
def test_merged_boxes_are_apart_and_cover_the_originals(some):
    result = merged(some, Box.overlap)
    assert all(sum(bool(a.overlap(b)) for b in result) == 1 for a in result)
    assert all(any(box.overlap(big) == box.area for big in result) for box in some)


@given(st.lists(st.lists(boxes, max_size=4), max_size=30))
def test_no_detection_is_shared_and_every_track_ends_once(frames):
    tracker, ended = Tracker(Box(0, 0, 320, 240)), []
    for number, frame in enumerate(frames):
        ended += tracker.update(
            [Detection(box, None, (0,) * 6, Kind.WALKER, 99) for box in frame], 200 * number
        )
        seen = [id(track.seen) for track in tracker.tracks if track.seen]
        assert len(seen) == len(set(seen)) <= len(frame)
    ended += tracker.update([], 60_000)
    assert not tracker.tracks
    assert sorted(track.number for track in ended) == list(range(1, len(ended) + 1))
