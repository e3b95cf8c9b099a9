import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edgegait.recognition.decision import Evidence, Verdict
from edgegait.recognition.fusion import fuse

NAMES = ["a", "b"]
ODDS = st.tuples(*[st.floats(-30, 30)] * 2)


def cue(kind, odds, quality=1):
    best = int(np.argmax(odds))
    verdict = Verdict("undetermined", reason="too close to call")
    if odds[best] >= 3 and odds[best] - odds[1 - best] >= 2:
        verdict = Verdict("known", NAMES[best], 0.99)
    elif odds[best] < -1:
        verdict = Verdict("stranger", confidence=0.9)
    return Evidence(NAMES, np.array(odds, float), verdict, kind, quality)


def fused(gait, face, cost=20, quality=1):
    return fuse(
        [cue("gait", gait), cue("face", face, quality)], lambda: set(NAMES), cost, final=True
    )


@given(ODDS, ODDS, st.floats(0, 1))
def test_no_name_is_given_against_a_cue_or_at_a_higher_cost_only(gait, face, quality):
    verdict = fused(gait, face, quality=quality)
    alone = {cue("", odds).verdict.person for odds in (gait, face)} - {None}
    assert verdict.person is None or alone <= {verdict.person}
    assert fused(gait, face, 2000, quality).person in (None, verdict.person)
    assert not (alone and verdict.status == "stranger")
    assert 0 <= verdict.confidence <= 1


def test_two_weak_cues_add_up_and_a_poor_face_counts_for_little():
    assert fused((2, -9), (2, -9)).person == "a"
    assert fused((2, -9), (2, -9), cost=500).person is None
    assert fused((2, -9), (2, -9), quality=0.1).person is None
    assert fused((-9, -9), (6, -9)).person == "a"  # a new coat
    assert fused((5, -9), (-9, -9)).person is None  # a look-alike's walk
    assert fused((5, -9), (-9, -9), quality=0.1).person == "a"


def test_a_face_that_says_next_to_nothing_takes_away_no_name():
    gait = Evidence(NAMES, np.array([2.3, -9]), Verdict("known", "a", 0.9))

    def person(face):
        return fuse([gait, cue("face", face)], lambda: set(NAMES), 20, final=True).person

    assert person((-0.8, -0.8)) == "a"
    assert person((-3, -3)) is None
