import json
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgegait import InputError, Pipeline, Visit
from edgegait.config import Settings
from edgegait.gait.walk import Walk
from edgegait.mqtt.outbox import Outbox
from edgegait.people import erasure
from edgegait.recognition.walks import NetworkMatcher
from edgegait.roster.names import clean_name
from edgegait.roster.store import Roster
from edgegait.synthetic.doorway import DOORWAY, STRANGER, approach, crossing
from edgegait.synthetic.figure import Outfit
from edgegait.vision.boxes import Box
from tests.conftest import FPS, eventually

CONSENT = "--consent=identity"


def listed(edgegait):
    return {p["name"]: p for p in map(json.loads, edgegait("people", "--json").out.splitlines())}


def named(edgegait, video):
    return json.loads(edgegait("identify", video, "--json").out)["person"]


def test_enrol_counts_cycles_and_records_consent(edgegait, clip, folder):
    result = edgegait("enroll", "one", clip(1, 0), "--consent", "Identity, health")
    assert "2 usable cycles in 1 walk" in result.out
    assert "Add walks" in result.out
    assert list(listed(edgegait)["one"]["consents"]) == ["identity", "health"]
    assert {path.stat().st_mode & 0o077 for path in folder.iterdir()} == {0}


def test_another_spelling_or_a_repeated_clip_adds_nothing(edgegait, clip, home):
    before = listed(edgegait)
    assert "1 enrolled before" in edgegait("enrol", " ZOE\u0308 /  #2+", clip(2, 0), CONSENT).out
    assert listed(edgegait) == before


@given(st.text())
def test_a_name_is_refused_or_is_one_clean_line(text):
    try:
        name = clean_name(text)
    except InputError:
        return
    assert name.splitlines() == [name] == [clean_name(name)]


@given(st.lists(st.tuples(st.integers(1, 9), st.integers(1, 9)), min_size=1, max_size=5))
def test_a_walk_is_stored_exactly(shapes):
    masks = [np.random.default_rng(0).choice(np.uint8([0, 255]), shape) for shape in shapes]
    walk = Walk(
        Box(0, 0, 32, 24),
        list(range(len(masks))),
        [Box(1, 2, 1 + w, 2 + h) for h, w in shapes],
        masks,
    )
    copy = Walk.unpack(walk.pack())
    assert (copy.view, copy.times, copy.boxes) == (walk.view, walk.times, walk.boxes)
    assert [mask.tolist() for mask in copy.masks] == [mask.tolist() for mask in masks]


@pytest.mark.parametrize(
    ("cause", "walks"),
    [
        ("nobody walks", []),
        ("two people", [crossing(1, 0), replace(crossing(2, 1), start=(4, 6), end=(-4, 6))]),
        ("different people", [approach(1, 0), approach(STRANGER, 0, start_s=6)]),
    ],
)
def test_a_clip_that_does_not_show_one_person_is_refused(edgegait, tmp_path, home, cause, walks):
    video, before = DOORWAY.save(walks, tmp_path / "clip.mp4", FPS), listed(edgegait)
    assert edgegait("enrol", "one", video, CONSENT, "--replace").refused(cause)
    assert listed(edgegait) == before


@pytest.mark.parametrize("consent", [[], ["--consent=health"], ["--consent=identity,helth"]])
def test_nobody_is_enrolled_without_consent(edgegait, clip, consent):
    assert edgegait("enrol", "one", clip(1, 0), *consent).refused("--consent")
    assert not listed(edgegait)


def test_someone_elses_walk_is_refused_and_another_coat_is_not(edgegait, clip, home, tmp_path):
    before = listed(edgegait)
    assert edgegait("enrol", "one", clip(2, 2), CONSENT).refused("plainly Zoë / #2+'s")
    assert listed(edgegait) == before
    for outfit in range(6):
        walk = replace(approach(1, outfit), outfit=replace(Outfit.random(outfit + 500), coat=0.15))
        assert (
            edgegait("enrol", "one", DOORWAY.save([walk], tmp_path / "coat.mp4", FPS), CONSENT).code
            == 0
        )


def test_two_peoples_clips_do_not_go_under_one_name_without_a_word(edgegait, clip, caplog):
    def is_noticed(person):
        caplog.clear()
        result = edgegait(
            "enrol", "new", clip(1, 0), clip(1, 1), clip(person, 0), CONSENT, "--replace"
        )
        return result.refused("plainly") or "not much like new's others" in caplog.text

    assert sum(map(is_noticed, range(100, 110))) >= 6


def test_a_second_name_for_one_person_is_warned_of_and_a_walk_can_be_dropped(
    edgegait, clip, home, caplog
):
    edgegait("enrol", "twin", clip(2, 2), CONSENT)
    assert "matches Zoë / #2+" in caplog.text
    assert edgegait("forget", "twin", "--walk", 3).refused("no walk 3")  # someone else's
    edgegait("forget", "twin", "--walk", listed(edgegait)["twin"]["walks"][-1]["id"])
    assert named(edgegait, clip(2, 3)) == "Zoë / #2+"


def test_replace_discards_the_old_walks(edgegait, clip, home):
    edgegait("enrol", "one", clip(STRANGER, 0), CONSENT, "--replace")
    assert [named(edgegait, clip(person, 2)) for person in (1, STRANGER)] == [None, "one"]


def test_forget_leaves_no_trace_in_any_file(edgegait, home):
    name = "Zoë / #2+"
    with closing(Roster(home)) as roster, closing(Outbox(home)) as outbox:
        masks = roster.masks(3)
        outbox.add(
            Visit(
                id="1", device="d", phase="ended", status="known", person=name, start_s=0, end_s=1
            )
        )
    assert edgegait("forget", name.upper()).code == 0
    everything = b"".join(path.read_bytes() for path in home.iterdir())
    assert b"#2+" not in everything
    assert masks[-900:-850] not in everything
    assert list(listed(edgegait)) == ["one"]
    assert edgegait("forget", name).refused("nobody called")


def test_ended_consent_suspends_a_person_and_a_sure_clock_erases_them(
    edgegait, clip, home, monkeypatch
):
    with closing(sqlite3.connect(home / "roster.db")) as database, database:
        database.execute("UPDATE people SET until = '2020-01-01' WHERE name = 'one'")
    assert named(edgegait, clip(1, 2)) is None
    for confirmed in False, True:
        monkeypatch.setattr(erasure, "clock_is_confirmed", lambda answer=confirmed: answer)
        assert ("one" in listed(edgegait)) != confirmed


def test_a_new_model_needs_no_new_enrolment(edgegait, clip, home):
    (home / "config.toml").write_text('model = "gait-tflite"')
    assert named(edgegait, clip(1, 2)) == "one"
    with closing(sqlite3.connect(home / "roster.db")) as database:
        assert database.execute("SELECT count(DISTINCT model) FROM vectors").fetchone() == (2,)


def test_a_kill_at_any_moment_leaves_whole_people(folder):
    script = """
import itertools, pathlib, sys
from edgegait.roster.records import NewWalk
from edgegait.roster.store import Roster
roster = Roster(pathlib.Path(sys.argv[1]))
print(flush=True)
for n in itertools.count():
    walks = [NewWalk("", "", 1, bytes([k]) * 200_000) for k in range(3)]
    roster.enrol(str(n % 5), ["identity"], walks, replace=True)
"""
    for delay in np.linspace(0.02, 0.2, 10):
        with subprocess.Popen(
            [sys.executable, "-c", script, folder], stdout=subprocess.PIPE
        ) as writer:
            writer.stdout.readline()
            time.sleep(delay)
            writer.kill()
        with closing(Roster(folder)) as roster:
            people = roster.people()
        assert all(len(person.walks) == 3 and person.consents for person in people)
    assert people


def test_consent_given_again_outlasts_one_that_has_lapsed(folder):
    with closing(Roster(folder)) as roster:
        for until, kept in (
            (date(2020, 1, 1), "2020-01-01"),
            (None, None),
            (date(2999, 1, 1), "2999-01-01"),
            (None, "2999-01-01"),
        ):
            roster.enrol("one", ["identity"], [], until=until)
            assert roster.people()[0].until == kept


def test_the_door_works_while_a_new_model_takes_in_the_roster(home, monkeypatch):
    def verdict():
        film = DOORWAY.film([approach(1, 2)], FPS)
        return [*(v for frame in film for v in door.process(*frame)), *door.finish()][-1]

    release, make = threading.Event(), NetworkMatcher._make
    monkeypatch.setattr(NetworkMatcher, "_make", lambda *given: release.wait(60) and make(*given))
    with (
        ThreadPoolExecutor(2) as pool,
        closing(Pipeline.at(home, Settings(runtime="litert"), pool)) as door,
    ):
        assert verdict().reason == "roster incomplete"
        release.set()
        eventually(lambda: verdict().person == "one")
