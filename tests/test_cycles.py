from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgegait import GaitModel, InputError, find_cycles
from edgegait.config import Settings
from edgegait.gait.cycles import cycles_of
from edgegait.gait.silhouette import body_in, normalise
from edgegait.gait.templates import facing_left, phase_templates
from edgegait.lab.evaluation.cycles import rendered_error
from edgegait.people.enrolment import tracklets_in
from edgegait.synthetic.body import Body
from edgegait.synthetic.doorway import DOORWAY, crossing
from edgegait.synthetic.masks import walking_masks
from edgegait.vision.boxes import Box

TIMES = (np.arange(80) / 25).tolist()
MASKS = walking_masks(Body(), TIMES, 90)


@pytest.mark.parametrize("view", [0, 90])
@pytest.mark.parametrize("seed", range(1000, 1006))
def test_cycles_are_measured_at_any_cadence_and_frame_rate(seed, view):
    assert rendered_error(seed, view) <= 0.05


def test_a_limp_is_one_cycle_of_two_uneven_steps():
    body = Body(limp=1)
    start, end = find_cycles(walking_masks(body, TIMES, 90), fps=25)[0]
    assert end - start == pytest.approx(body.cycle_s, rel=0.05)


@pytest.mark.parametrize("masks", [[], MASKS[:8], MASKS[:1] * 80, np.zeros((80, 64, 44))])
def test_without_steps_there_is_no_cycle_and_no_vector(masks):
    assert find_cycles(masks, fps=25) == []
    assert GaitModel.load().embed(masks, fps=25) is None


@given(st.lists(st.tuples(st.integers(0, 120) | st.just(900), st.integers(0, 2)), max_size=90))
def test_cycles_never_overlap_or_begin_outside_the_walk(steps):
    gaps, skips = np.array(steps, int).reshape(-1, 2).T
    times = 5 + gaps.cumsum() / 1000
    spans = find_cycles([MASKS[i % 80] for i in skips.cumsum()], timestamps=times)
    assert all(
        times[0] - 0.001 <= start < times[-1] and 0.6 < end - start < 2.2 for start, end in spans
    )
    assert all(a[1] <= b[0] for a, b in pairwise(spans))


def test_templates_start_with_the_feet_apart_wherever_the_walk_starts():
    for skipped in 0, 4, 9:
        feet = phase_templates(cycles_of(MASKS[skipped:], 25, None)[0])[-8:].max(axis=0) > 100
        widths = [np.ptp(np.flatnonzero(phase)) for phase in feet.T]
        assert min(widths[0], widths[4]) > max(widths[2], widths[6])


@pytest.mark.parametrize(
    ("view", "is_mirrored"),
    [
        (0, False),
        (45, False),
        (90, False),
        (135, False),
        (180, False),
        (225, True),
        (270, True),
        (315, True),
    ],
)
def test_only_walks_to_the_right_are_mirrored(view, is_mirrored):
    for person in range(3):
        cycle = cycles_of(walking_masks(Body.random(person), TIMES[:50], view), 25, None)[0]
        templates = phase_templates(cycle)
        expected = templates[:, ::-1] if is_mirrored else templates
        assert np.array_equal(facing_left(templates), expected)


def test_a_vector_depends_on_the_walker_not_on_how_the_masks_are_given():
    model = GaitModel.load()
    vector = model.embed(MASKS, fps=25)
    stack = np.array(MASKS)
    for alike in (
        stack.astype(bool),
        stack * 255,
        stack.astype(float),
        np.pad(stack, [(0, 0), (7, 0), (0, 9)]),
    ):
        assert np.array_equal(model.embed(alike, timestamps=TIMES), vector)
    for near in stack[:, :, ::-1], stack.repeat(2, 1).repeat(2, 2):
        assert model.embed(near, fps=25) @ vector > 0.9
    assert model.embed(walking_masks(Body.random(3), TIMES, 90), fps=25) @ vector < 0.8


def test_stray_specks_do_not_change_a_vector():
    model, clean = GaitModel.load(), np.pad(MASKS, [(0, 0), (40, 40), (60, 60)])
    specked = clean.copy()
    specked[::2, 3:5, 100:130] = specked[::3, -6:-2, 20:24] = specked[:, 150:153, 2:8] = 1
    assert np.array_equal(model.embed(specked, fps=25), model.embed(clean, fps=25))


@pytest.mark.parametrize("missing", [np.s_[12:14], np.s_[12:30], np.s_[58:61]])
def test_a_body_in_pieces_keeps_its_head_and_feet(missing):
    broken = np.pad(normalise(MASKS[0] * 255), 20)
    broken[20:][missing] = 0
    assert body_in(broken).sum() == broken.sum()


@pytest.mark.parametrize(
    "timing",
    [
        {},
        {"fps": 0},
        {"fps": np.nan},
        {"fps": 25, "timestamps": TIMES},
        {"timestamps": TIMES[1:]},
        {"timestamps": TIMES[::-1]},
    ],
)
def test_bad_timing_is_refused(timing):
    with pytest.raises(InputError):
        find_cycles(MASKS, **timing)


def test_the_same_steps_at_another_cadence_are_a_little_less_alike():
    model = GaitModel.load()
    usual, much_slower = (model.embed(MASKS, fps=fps) for fps in (25, 20))
    assert 0.9 < usual @ much_slower < 0.96


@pytest.mark.parametrize(("pixels_a_frame", "is_a_walk"), [(3, True), (0, False)])
def test_an_outline_that_swings_without_going_anywhere_makes_no_cycle(pixels_a_frame, is_a_walk):
    (tracklet,) = tracklets_in("", DOORWAY.film([crossing(1, 0)], 15), Settings())
    walk = tracklet.walk()
    lefts = [pixels_a_frame * index + index % 2 for index in range(len(walk.times))]
    boxes = [Box(left, 0, left + 40, 100) for left in lefts]
    assert bool(replace(walk, boxes=boxes).cycles()) == is_a_walk
