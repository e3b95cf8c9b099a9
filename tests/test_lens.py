import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgegait import InputError
from edgegait.vision.boxes import Box
from edgegait.vision.lens import distortion_of, straighten, straightened

VIEW = Box(0, 0, 320, 240)


def bent(points, distortion):
    """Where a lens shows these points."""
    offsets = np.array(points, float) - (160, 120)
    squares = np.square(offsets).sum(axis=1, keepdims=True) / 200**2
    return (160, 120) + offsets * 2 / (1 + np.sqrt(1 + 4 * distortion * squares))


@given(st.floats(0, 0.7))
def test_straight_edges_give_the_distortion(distortion):
    edges = np.linspace((20, 0), (30, 240), 5), np.linspace((0, 220), (320, 200), 4)
    lines = [bent(edge, distortion) / (320, 240) for edge in edges]
    assert distortion_of(lines, VIEW) == pytest.approx(distortion, abs=0.011)


@pytest.mark.parametrize("line", [[(0.1, 0.1), (0.2, 0.9)], [(0.1, 0.5), (0.5, 0.5), (0.9, 0.5)]])
def test_a_line_that_cannot_show_the_lens_is_refused(line):
    with pytest.raises(InputError):
        distortion_of([line], VIEW)


def test_a_bent_post_is_straightened():
    pixels = straightened(np.indices((320, 240)).transpose(2, 1, 0), VIEW, 0.4)
    post = ((np.abs(pixels - (30, 120)) < (10, 90)).all(axis=2) * 255).astype(np.uint8)
    box, mask = straighten(VIEW, post, VIEW, 0.4)
    assert box == pytest.approx((20, 30, 40, 210), abs=2)
    assert mask.mean() > 0.88 * 255
