from contextlib import ExitStack, closing
from dataclasses import replace

import cv2
import numpy as np
import pytest

from edgegait import InputError, Pipeline
from edgegait.lab.evaluation.figures import Bench
from edgegait.lab.evaluation.site import SharedCamera, door_with, play, takes_of
from edgegait.synthetic import household, light
from edgegait.synthetic.camera import Camera
from edgegait.synthetic.doorway import DOORWAY, STRANGER, approach, crossing
from tests.conftest import FPS, HOUSEHOLD


@pytest.fixture
def pipeline(home):
    with closing(Pipeline.open(home)) as opened:
        yield opened


def film(*walks, fps=FPS, **scene):
    return replace(DOORWAY, **scene).film(walks, fps)


def test_an_enrolled_person_is_named_while_still_walking(pipeline):
    walk = approach(1, 2)
    decided, ended = play(pipeline, film(walk))
    assert (decided.phase, ended.phase) == ("decided", "ended")
    assert decided.id == ended.id
    assert decided.end_s < walk.end_s
    assert decided.person == ended.person == "one"
    assert (ended.status, ended.direction, ended.evidence) == ("known", "approaching", ["gait"])
    assert ended.confidence > 0.9
    assert ended.traits["cadence"].value == pytest.approx(walk.body.cadence, rel=0.05)


def test_strangers_are_seldom_named_in_any_household():
    bench, people = Bench(), range(100, 124)
    walks = {
        str(p): [take.walk for take in takes_of(bench, film(approach(p, 0), fps=12))]
        for p in people
    }
    rng = np.random.default_rng(0)
    rosters = [rng.choice(list(walks), size, replace=False) for size in [1, 2, 3, 5] * 4]
    residents, strangers = [], []
    with ExitStack() as stack:
        doors = [door_with(bench, {p: walks[p] for p in r}, learns=False) for r in rosters]
        camera = SharedCamera(bench.settings, list(map(stack.enter_context, doors)))
        for person in people:
            heard = camera.show(film(approach(person, 2), fps=12), range(len(doors)))
            for roster, messages in zip(rosters, heard.values(), strict=True):
                if str(person) in roster:
                    residents.append(messages[-1].person == str(person))
                else:
                    strangers.append(any(message.person for message in messages))
    assert np.mean(strangers) <= 0.01
    assert np.mean(residents) >= 0.7


def child(person):
    walk = approach(person, 2)
    return replace(walk, body=replace(walk.body, height_m=1.3).at_cadence(140))


def test_someone_whom_height_rules_out_is_a_stranger_once_they_have_gone(pipeline):
    passes = [play(pipeline, film(child(person), fps=12)) for person in range(100, 110)]
    assert sum(messages[-1].status == "stranger" for messages in passes) >= 6
    assert not any(m.status == "stranger" for messages in passes for m in messages[:-1])


def test_a_stranger_who_lingers_raises_the_alarm_before_leaving(pipeline):
    def messages(person):
        return play(pipeline, film(replace(child(person), end=(0, 2.6), linger_s=12), fps=10))

    alarms = [found for found in map(messages, range(100, 104)) if found[-1].status == "stranger"]
    assert alarms and all(found[0].phase == "decided" for found in alarms)


@pytest.mark.parametrize("fps", [7, 60])
def test_the_frame_rate_may_be_low_or_high_and_uneven(pipeline, fps):
    walk = approach(1, 2)
    times = (np.arange(5 * fps) + np.random.default_rng(0).uniform(0, 0.5, 5 * fps)) / fps
    assert play(pipeline, ((DOORWAY.frame([walk], t), 1e9 + t) for t in times))[-1].person == "one"


def test_frames_may_be_of_any_size(pipeline):
    frames = ((cv2.resize(frame, (1001, 751)), t) for frame, t in film(approach(1, 2)))
    assert play(pipeline, frames)[-1].person == "one"


def test_grey_frames_give_the_same_visit_with_one_channel_or_three(pipeline):
    grey = [(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), t) for frame, t in film(approach(2, 2))]
    one, three = play(pipeline, grey), play(pipeline, [(cv2.merge([g] * 3), t) for g, t in grey])
    assert one[-1].evidence == ["gait"]
    assert [replace(visit, id="") for visit in one] == [replace(visit, id="") for visit in three]


def test_the_caller_may_reuse_its_frame(pipeline):
    def reused():
        buffer = np.empty((240, 320, 3), np.uint8)
        for frame, seconds in film(approach(1, 2)):
            buffer[:] = frame
            yield buffer, seconds
            assert np.array_equal(buffer, frame)

    assert play(pipeline, reused())[-1].person == "one"


def test_a_new_size_or_clock_ends_the_visit_and_starts_afresh(pipeline):
    first = list(film(approach(1, 2)))[:50]
    larger = [(cv2.resize(frame, (640, 360)), first[-1][1] + 0.1 + t) for frame, t in first]
    visits = [m for m in play(pipeline, first + larger + first) if m.phase == "ended"]
    assert len({visit.id for visit in visits}) == 3


def test_directions_and_pace(pipeline):
    walk, across = approach(1, 2), crossing(1, 0)
    assert (
        play(pipeline, film(replace(walk, start=walk.end, end=walk.start)))[-1].direction
        == "leaving"
    )
    visit = play(pipeline, film(across))[-1]
    assert visit.direction == "passing"
    assert visit.traits["pace"].value == pytest.approx(
        across.body.speed_m_s / across.body.height_m, rel=0.2
    )


@pytest.mark.parametrize(
    ("reason", "walk", "scene"),
    [
        (
            "too few steps",
            replace(approach(1, 2), start=(-0.35, 3.5), end=(0.35, 3.5), linger_s=1),
            {},
        ),
        ("feet out of view", crossing(1, 0), {"camera": Camera(tilt_deg=-6)}),
        ("too small", replace(approach(1, 2), start=(-3, 12), end=(3, 12)), {}),
        ("too dark", approach(1, 2, start_s=2), {"light": light.low_light}),
        ("too few frames", approach(1, 2), {"fps": 5}),
    ],
)
def test_a_poor_view_is_undetermined_and_says_why(pipeline, reason, walk, scene):
    (visit,) = play(pipeline, film(walk, **scene))
    assert (visit.status, visit.person, visit.reason) == ("undetermined", None, reason)


def passings(pipeline, shape):
    walks = (path(person, person) for path in (approach, crossing) for person in range(100, 104))
    return [play(pipeline, film(replace(walk, shape=shape), fps=10)) for walk in walks]


@pytest.mark.parametrize("shape", [household.dog, household.car])
def test_pets_and_cars_make_hardly_a_visit(pipeline, shape):
    passes = passings(pipeline, shape)
    assert sum(map(bool, passes)) <= 1
    assert all(m.status == "undetermined" for messages in passes for m in messages)


@pytest.mark.parametrize(
    "shape", [household.with_pram, household.in_wheelchair, household.hand_in_hand]
)
def test_prams_wheelchairs_and_couples_make_a_visit_that_is_undetermined(pipeline, shape):
    statuses = [{m.status for m in messages} for messages in passings(pipeline, shape)]
    assert statuses.count({"undetermined"}) >= 7


def test_a_child_is_a_person(pipeline):
    walk = crossing(7, 0)
    child = replace(walk.body, height_m=1.05, head=1.35, leg=0.46, cadence=145, speed_m_s=1.0)
    assert play(pipeline, film(replace(walk, body=child)))[-1].traits["cadence"].label == "fast"


def test_roster_changes_are_picked_up_and_can_withdraw_a_name(pipeline, edgegait, clip):
    edgegait("enrol", "new", clip(STRANGER, 0), clip(STRANGER, 1), "--consent", "identity")
    frames = film(approach(STRANGER, 2))
    decided = next(visit for frame in frames for visit in pipeline.process(*frame))
    edgegait("forget", "new")
    (ended,) = play(pipeline, frames)
    assert (decided.person, ended.person, ended.id) == ("new", None, decided.id)


def test_with_nobody_enrolled_there_is_no_alarm(folder):
    (visit,) = play(Pipeline.open(folder), film(approach(1, 2)))
    assert (visit.status, visit.reason) == ("undetermined", "nobody enrolled")


@pytest.mark.parametrize(
    ("frame", "seconds"),
    [
        (None, 0),
        (np.zeros((240, 320)), 0),
        (np.zeros((240, 320, 4), np.uint8), 0),
        (np.zeros((4, 4), np.uint8), 0),
        (np.broadcast_to(np.uint8(0), (50_000, 50_000)), 0),
        (np.zeros((240, 320), np.uint8), float("nan")),
        (np.zeros((240, 320), np.uint8), "1"),
    ],
)
def test_a_bad_frame_is_refused(pipeline, frame, seconds):
    with pytest.raises(InputError):
        pipeline.process(frame, seconds)


def test_someone_enrolled_head_on_raises_no_alarm_by_passing(pipeline):
    assert "stranger" not in {message.status for message in play(pipeline, film(crossing(1, 0)))}


def test_someone_who_comes_waits_and_goes_away_has_approached_once(pipeline):
    come = replace(approach(1, 2), end=(0, 2.6), linger_s=8)
    go = replace(come, start=come.end, end=come.start, start_s=come.end_s + 0.001, linger_s=0)
    assert [(m.phase, m.direction) for m in play(pipeline, film(come, go))] == [
        ("decided", "approaching"),
        ("ended", "approaching"),
    ]


@pytest.mark.parametrize("name", HOUSEHOLD)
def test_someone_in_view_from_the_first_frame_makes_one_visit_and_no_mistake(pipeline, name):
    messages = play(pipeline, film(approach(HOUSEHOLD[name], 2, start_s=0)))
    assert [message.phase for message in messages].count("ended") == 1
    assert {(m.status, m.person) for m in messages} <= {("known", name), ("undetermined", None)}


def raining(frames, drops, length):
    rng = np.random.default_rng(0)
    for frame, seconds in frames:
        streaks = np.zeros_like(frame)
        for x, y in rng.integers(0, (320, 240), (drops * (seconds > 0.3), 2)).tolist():
            cv2.line(streaks, (x, y), (x + length % 5, y + length), (50, 50, 50))
        yield cv2.add(frame, streaks), seconds


@pytest.mark.parametrize(
    ("drops", "length", "level"), [(150, 12, 1), (300, 20, 0.3), (400, 3, 0.5)]
)
def test_rain_makes_no_visit(pipeline, drops, length, level):
    empty = [cv2.convertScaleAbs(DOORWAY.frame([], n), alpha=level) for n in range(7)]
    frames = ((empty[n % 7], n / 25) for n in range(400))
    assert play(pipeline, raining(frames, drops, length)) == []


def test_a_walker_in_the_rain_makes_one_visit_and_no_mistake(pipeline):
    messages = play(pipeline, raining(film(approach(1, 2)), 150, 12))
    assert [message.phase for message in messages].count("ended") == 1
    assert {(m.status, m.person) for m in messages} <= {("known", "one"), ("undetermined", None)}


def test_headlights_raise_no_alarm_and_are_the_reason(pipeline):
    passes = [play(pipeline, film(approach(p, 4), light=light.headlights)) for p in range(1, 7)]
    assert sum(map(bool, passes)) >= 4
    answers = {(m.status, m.reason) for messages in passes for m in messages}
    assert answers == {("undetermined", "changing light")}


def test_changing_light_withholds_even_a_clear_name(pipeline, monkeypatch):
    assert play(pipeline, film(approach(1, 2)))[-1].person == "one"
    monkeypatch.setattr("edgegait.tracking.tracklet.Tracklet.doubt", "changing light")
    messages = play(pipeline, film(approach(1, 2)))
    assert {(m.person, m.reason) for m in messages} == {(None, "changing light")}


def test_repeated_frames_count_as_none(pipeline):
    frames = list(film(approach(1, 2), fps=25))
    (visit,) = play(pipeline, ((frames[i // 5 * 5][0], t) for i, (_, t) in enumerate(frames)))
    assert visit.reason == "too few frames"


@pytest.mark.parametrize("seconds", [15, 600])
def test_a_stop_costs_no_name_and_makes_no_second_visit(pipeline, seconds):
    frames = [frame for frame, _ in film(crossing(1, 0), fps=10)]
    middle = len(frames) // 2
    frames[middle:middle] = [frames[middle]] * (10 * seconds)
    (ended,) = [
        m for m in play(pipeline, ((f, i / 10) for i, f in enumerate(frames))) if m.phase == "ended"
    ]
    assert ended.end_s - ended.start_s > seconds
    assert ended.traits["cadence"].value == pytest.approx(crossing(1, 0).body.cadence, rel=0.05)
