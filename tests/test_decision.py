import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from edgegait.recognition.decision import Cue, decide

RATIO = st.floats(-30, 30)
PAIR = st.tuples(RATIO, RATIO)


def cue(*ratios, kind="gait", **more):
    return Cue(kind, [str(i) for i in range(len(ratios))], np.array(ratios, float), **more)


def both(gait, face, **options):
    return decide([cue(*gait), cue(*face, kind="face")], len(gait), **options)


@given(st.lists(RATIO, min_size=1, max_size=30))
def test_only_the_best_match_is_named_and_no_earlier_than_at_the_end(ratios):
    verdict, early = (decide([cue(*ratios)], len(ratios), final=final) for final in (True, False))
    assert verdict.person in (None, str(np.argmax(ratios)))
    assert (verdict.reason is None) == (verdict.status != "undetermined")
    assert verdict.confidence > 0.9 if verdict.reason is None else verdict.confidence == 0
    assert early.status in ("undetermined", verdict.status)


@pytest.mark.parametrize(("cost", "people"), [(20, 1), (20, 8), (500, 3)])
def test_the_threshold_follows_from_the_cost_and_the_size_of_the_roster(cost, people):
    def status(margin):
        ratios = [math.log(cost * people) + margin] + [-30] * (people - 1)
        return decide([cue(*ratios)], people, cost).status

    assert (status(0.01), status(-0.01)) == ("known", "undetermined")


def test_two_good_matches_are_too_close_to_call_and_the_better_is_the_likeliest():
    verdict = decide([cue(9, 8)], 2)
    assert (verdict.person, verdict.reason) == (None, "too close to call")
    assert verdict.likeliest.person == "0"
    assert verdict.likeliest.probability == pytest.approx(1 / (1 + math.exp(-1)), abs=0.002)
    assert decide([cue(0, 0)], 2).likeliest is None


@given(PAIR, PAIR)
@example((0, 5), (13, 0))
def test_no_name_is_given_against_a_cue_or_at_a_higher_cost_only(gait, face):
    verdict = both(gait, face)
    alone = {decide([cue(*ratios)], 2).person for ratios in (gait, face)} - {None}
    assert verdict.person is None or alone <= {verdict.person}
    assert both(gait, face, cost=2000).person in (None, verdict.person)
    assert not (alone and verdict.status == "stranger")


def test_ratios_add():
    assert decide([cue(2.5, -3)], 2).person is None
    assert both((2.5, -3), (2.5, -3)).person == "0"
    assert both((-2, -2), (9, -9)).person == "0"  # a new coat
    assert both((5, -3), (-9, -9)).reason == "face and gait disagree"


def test_someone_whom_no_cue_lists_holds_back_the_alarm():
    assert decide([cue(-9, -9)], 2).status == "stranger"
    assert decide([cue(-9, -9)], 3).reason == "roster incomplete"


def test_a_face_model_without_a_threshold_only_supports_the_gait():
    face = cue(9, -9, kind="face", may_name=False)
    assert decide([face], 2).person is None
    assert decide([cue(1, -1), face], 2).person == "0"


@given(st.floats(-3, 0), st.floats(0, 12), st.integers(1, 5))
def test_a_walk_that_says_nothing_does_not_let_such_a_face_name(gait, face, enrolled):
    others = [-9] * (enrolled - 1)
    cues = [cue(gait, *others), cue(face, *others, kind="face", may_name=False)]
    assert decide(cues, enrolled).person is None


def test_a_spoilt_outline_raises_no_alarm_but_does_not_silence_a_face():
    assert decide([cue(-9)], 1, spoilt="overlapping").reason == "overlapping"
    assert decide([cue(-9, kind="face")], 1, spoilt="overlapping").status == "stranger"


def test_a_new_door_says_so_only_when_knowing_more_people_could_give_a_name():
    assert decide([cue(2, doubt="door still learning")], 1).reason == "door still learning"
    assert decide([cue(-1, doubt="door still learning")], 1).reason == "too close to call"
