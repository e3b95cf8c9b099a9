import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgegait import GaitModel
from edgegait.matchers.decision import crowding
from edgegait.matchers.gallery import Gallery, Scores

CALIBRATION = GaitModel.load().calibration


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
    just_enough, usual = CALIBRATION.known + 0.03, CALIBRATION.usual
    assert decide(just_enough).status == "known"
    assert decide(just_enough, *[usual] * 200).status == "undetermined"
    assert decide(just_enough, usual).status == "known"
    assert decide(just_enough, just_enough - 0.1).status == "undetermined"


def test_it_rises_faster_past_the_rosters_that_were_measured():
    assert crowding(20) - crowding(2) == pytest.approx(np.log(10))
    assert crowding(200) - crowding(20) > 2 * np.log(10)


def test_someone_enrolled_only_from_another_view_gets_the_benefit_of_the_doubt():
    assert decide(CALIBRATION.stranger - 0.1).status == "stranger"
    assert decide(CALIBRATION.stranger - 0.1, allowance=0.19).status == "undetermined"


def allowance(*walks):
    signatures = np.array([[*walk, 600] for walk in walks], np.float32)
    return Gallery(signatures, np.zeros(len(walks), int)).scores(signatures[0]).allowance[0]


def test_so_does_someone_enrolled_in_one_outfit_only():
    usual, again, in_a_coat = (1, 0), (0.96, 0.28), (0.28, 0.96)
    assert allowance(usual) == allowance(usual, again) > 0.1
    assert allowance(usual, in_a_coat) == 0
