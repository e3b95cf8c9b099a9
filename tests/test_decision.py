import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgegait import GaitModel
from edgegait.compute.arrays import unit
from edgegait.gait.embedding import STRIPS, embedding_of, vector_of
from edgegait.recognition.carried import calibration_in
from edgegait.recognition.decision import crowding
from edgegait.recognition.gallery import GaitGallery, Scores

CALIBRATION = calibration_in(GaitModel.load())


def decide(*cosines, final=True, allowance=0):
    names = [str(i) for i in range(len(cosines))]
    return CALIBRATION.weigh(
        Scores(*np.array([cosines, cosines, [allowance] * len(cosines)])), names, final=final
    ).verdict


@given(st.lists(st.floats(-1, 1), min_size=1, max_size=30))
def test_only_the_best_match_is_named_and_no_earlier_than_at_the_end(cosines):
    verdict, early = decide(*cosines), decide(*cosines, final=False)
    assert 0 <= verdict.confidence <= 1
    assert verdict.person in (None, str(np.argmax(cosines)))
    assert (verdict.reason is None) == (verdict.status != "undetermined")
    assert early.status in ("undetermined", verdict.status)


def test_two_good_matches_are_too_close_to_call():
    assert decide(0.95, 0.2).person == "0"
    assert decide(0.95, 0.93).reason == "too close to call"


def test_the_bar_rises_with_the_roster_and_with_how_alike_everyone_looks():
    just_enough, usual = CALIBRATION.known + CALIBRATION.unfamiliar + 0.01, CALIBRATION.usual
    assert decide(just_enough).status == "known"
    assert decide(just_enough, *[usual] * 200).status == "undetermined"
    assert decide(just_enough, usual).status == "known"
    assert decide(just_enough, just_enough - 0.1).status == "undetermined"


def test_a_roster_of_one_cannot_show_its_cameras_bias_and_so_needs_more():
    similarity, usual = CALIBRATION.known + 0.06, CALIBRATION.usual
    assert decide(similarity).status == "undetermined"
    assert decide(similarity, *[usual] * 3).status == "known"


def test_it_rises_faster_past_the_rosters_that_were_measured():
    assert crowding(20) - crowding(2) == pytest.approx(np.log(10))
    assert crowding(200) - crowding(20) > 2 * np.log(10)


def test_someone_enrolled_only_from_another_view_gets_the_benefit_of_the_doubt():
    assert decide(CALIBRATION.stranger - 0.1).status == "stranger"
    assert decide(CALIBRATION.stranger - 0.1, allowance=0.19).status == "undetermined"


def walk(cosines, spread=800):
    """Each of its strips has the given cosine with that of `walk(1)`."""
    angles = np.arccos(np.broadcast_to(cosines, STRIPS))
    return embedding_of(unit(np.c_[np.cos(angles), np.sin(angles)].ravel()), 1000, spread)


def scores(probe, *enrolled):
    return GaitGallery(np.array(enrolled), np.zeros(len(enrolled), int)).scores(probe)


def test_so_does_someone_enrolled_in_one_outfit_only():
    usual, again, in_a_coat = walk(1), walk(0.96), walk(0.28)
    assert scores(usual, usual).allowance == scores(usual, usual, again).allowance > 0.05
    assert scores(usual, usual, in_a_coat).allowance == 0


def test_being_alike_in_some_strips_counts_for_more_than_being_a_little_alike_in_all():
    in_a_coat, look_alike = walk(np.resize([0.9, 0.1], STRIPS)), walk(0.5)
    cosines = vector_of(np.array([in_a_coat, look_alike])) @ vector_of(walk(1))
    assert cosines[0] == pytest.approx(cosines[1])
    assert scores(look_alike, walk(1)).plain == pytest.approx(cosines[1], abs=1e-5)
    assert scores(in_a_coat, walk(1)).plain > cosines[0] + 0.15


@given(st.lists(st.floats(-1, 1), min_size=STRIPS, max_size=STRIPS), st.floats(0, 1200))
def test_likeness_lies_between_the_cosine_and_one_and_a_discount_only_lowers_it(cosines, spread):
    probe = walk(cosines, spread)
    plain, discounted, _ = scores(probe, walk(1))
    assert vector_of(probe) @ vector_of(walk(1)) - 1e-5 <= plain <= 1 + 1e-5
    assert discounted <= plain + 1e-5


def test_a_walk_between_two_enrolled_ones_matches_their_mean():
    assert scores(walk(0.5**0.5), walk(1), walk(0)).plain == pytest.approx(1, abs=0.002)


def test_a_likeness_counts_for_less_from_the_front_unless_it_is_perfect():
    def worth(cosine, spread):
        return scores(walk(cosine, spread), walk(1, spread)).discounted

    assert worth(0.6, spread=300) < worth(0.6, spread=800) - 0.03
    assert worth(1, spread=300) == pytest.approx(1, abs=1e-5)
