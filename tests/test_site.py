"""What a door learns from its passers-by, and from the height of its walkers."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgegait import GaitModel, Pipeline
from edgegait.compute.arrays import unit
from edgegait.config import Settings
from edgegait.gait.embedding import EMBEDDING
from edgegait.lab.evaluation.site import play
from edgegait.recognition.body import compare_bodies
from edgegait.recognition.calibration import calibration_in, cohort_in
from edgegait.recognition.cohort import Cohort
from edgegait.recognition.gallery import Gallery
from edgegait.recognition.similarity import SIMILARITIES, GaitComparer
from edgegait.recognition.site import FEWEST_WALKS, Pool, Site
from edgegait.recognition.site_store import SiteStore
from edgegait.synthetic.camera import Camera
from edgegait.synthetic.doorway import DOORWAY, approach
from edgegait.vision.fingerprint import fingerprint, is_same_view
from tests.conftest import FPS

RNG = np.random.default_rng(0)
CAMERA, *PEOPLE = unit(RNG.standard_normal((13, 512))).astype(np.float32)
HERE, THERE = (0.5 * unit(RNG.standard_normal((2, 128)))).astype(np.float32)
MOMENTS = np.array([3, 0.4, 0.08], np.float32)


def vector_of(person):
    return unit(CAMERA + PEOPLE[person] + 0.4 * unit(RNG.standard_normal(512))).astype(np.float32)


def walk_of(vector, scene=HERE, side_on=0, height=100):
    walk = np.zeros((), EMBEDDING)
    walk["vector"], walk["scene"], walk["side_on"] = vector, scene, side_on
    walk["place"], walk["quality"], walk["cycles"] = (160, 200, height), 1, 3
    return walk


def site_of(people, scene=HERE, site=None):
    site = site or Site()
    for person in people:
        site.learn(walk_of(vector_of(person), scene), MOMENTS, 1)
    return site


def test_one_frequent_caller_does_not_become_the_mean():
    assert site_of([1] * 50).pool(HERE).people(vector_of(0)) < 2
    assert site_of([*range(1, 11)] * 5).pool(HERE).people(vector_of(0)) > 4


@given(st.lists(st.floats(0, 1, width=16), max_size=30))
def test_a_walk_counts_by_how_surely_it_is_a_strangers(chances):
    site = Site()
    for chance in chances:
        site.learn(walk_of(vector_of(1)), MOMENTS, chance)
    pool = site.pool(HERE)
    assert 0 <= pool.people(vector_of(0)) <= pool.weight == pytest.approx(sum(chances))


def test_a_mean_that_is_mostly_one_walk_is_not_saved(folder):
    site = site_of([0])
    for person in range(1, 10):
        site.learn(walk_of(vector_of(person)), MOMENTS, 0.02)
    SiteStore(folder, "door", "model", cohort_in(GaitModel.load())).save(site)
    assert not (folder / "site.db").exists()


def test_a_moved_camera_starts_afresh_and_the_night_does_not_erase_the_day():
    site = site_of(range(8))
    assert site.pool(THERE).walks == 0
    site_of(range(6), THERE, site)
    assert (site.pool(HERE).walks, site.pool(THERE).walks) == (8, 6)


def test_a_site_survives_a_new_model_that_embeds_the_same_cohort(folder):
    old = unit(RNG.standard_normal((600, 512)))
    turn = np.linalg.qr(RNG.standard_normal((512, 512)))[0]
    site = site_of(range(8))
    SiteStore(folder, "door", "old", Cohort.of(old, "same")).save(site)
    (pool,) = SiteStore(folder, "door", "new", Cohort.of(old @ turn, "same")).load().pools
    assert unit(pool.mean) @ unit(site.pools[0].mean @ turn) > 0.95
    assert not pool.moments.any()
    assert not SiteStore(folder, "door", "new", Cohort.of(old, "others")).load().pools


def test_a_site_is_loaded_as_it_was_saved(folder):
    store = SiteStore(folder, "door", "model", cohort_in(GaitModel.load()))
    store.save(site := site_of(range(8)))
    np.testing.assert_equal(vars(store.load().pools[0]), vars(site.pools[0]))


def test_a_site_from_before_the_spread_was_kept_still_opens(folder):
    store = SiteStore(folder, "door", "model", cohort_in(GaitModel.load()))
    store.save(site_of(range(8)))
    with closing(sqlite3.connect(folder / "site.db")) as database:
        database.executescript(
            "ALTER TABLE pools DROP moments; ALTER TABLE pools DROP framing; PRAGMA user_version=1"
        )
    (pool,) = store.load().pools
    assert pool.walks == 8 and not pool.moments.any()


def crowd(ways, count, seed):
    """People who differ from each other in only so many ways."""
    directions = np.random.default_rng(0).standard_normal((ways, 512))
    return unit(np.random.default_rng(seed).standard_normal((count, ways)) @ directions)


def door_of(residents, passers_by):
    owners = np.arange(len(residents))
    gallery = Gallery(list(map(str, owners)), owners, np.array(list(map(walk_of, residents))))
    comparer, pool = GaitComparer(gallery, cohort_in(GaitModel.load())), Pool()
    for walk in passers_by:
        pool.add(walk, comparer.moments(walk, pool), 1)
    return comparer, pool


@pytest.mark.parametrize("enrolled", [2, 5, 100])
def test_strangers_score_alike_once_a_door_has_seen_how_alike_its_people_are(enrolled):
    def best_scores(ways, passers_by, seed):
        residents, passing, callers = np.split(
            crowd(ways, enrolled + passers_by + 40, seed), [enrolled, enrolled + passers_by]
        )
        comparer, pool = door_of(residents, map(walk_of, passing))
        return [comparer.compare(walk_of(v), pool).features[:, 0].max() for v in callers]

    def tail(ways, passers_by):
        return np.quantile([best_scores(ways, passers_by, seed) for seed in range(1, 11)], 0.95)

    assert tail(20, 0) > 1.3 * tail(60, 0)
    assert tail(20, 30) == pytest.approx(tail(60, 30), rel=0.2)


def test_a_large_roster_does_not_shrink_the_spread():
    def spread(enrolled):
        _, pool = door_of(crowd(60, enrolled, 1), map(walk_of, crowd(60, 60, 2)))
        count, total, squares = pool.moments
        return np.sqrt(squares / count - (total / count) ** 2)

    assert spread(300) == pytest.approx(spread(10), rel=0.15)


def test_unnamed_residents_among_the_passers_by_make_no_stranger_seem_a_better_match():
    residents, strangers = crowd(60, 5, 1), crowd(60, 20, 2)
    clean, mixed = (
        [comparer.compare(walk_of(v), pool).features[:, 0].max() for v in crowd(60, 200, 3)]
        for comparer, pool in (
            door_of(residents, map(walk_of, passing))
            for passing in (strangers, [*strangers, *residents, *residents])
        )
    )
    assert np.quantile(mixed, 0.95) <= np.quantile(clean, 0.95)


def test_the_shortlist_finds_a_person_by_any_one_of_their_outfits():
    people, outfits = crowd(100, 200, 1), crowd(100, 200 * 6, 2)
    owners = np.arange(200).repeat(6)
    vectors = unit(people[owners] + 1.3 * outfits)
    gallery = Gallery(list(map(str, range(200))), owners, np.array(list(map(walk_of, vectors))))
    comparer = GaitComparer(gallery, cohort_in(GaitModel.load()))
    again = unit(vectors + 0.7 * crowd(100, len(vectors), 3))[::5]
    lists = (comparer.compare(walk_of(vector), Pool()).people for vector in again)
    assert np.mean([p in found for p, found in zip(owners[::5], lists, strict=True)]) > 0.99


@pytest.mark.parametrize("framing", [{"side_on": 1}, {"height": 40}])
def test_people_in_the_street_do_not_change_how_a_caller_is_judged(framing):
    street = [walk_of(vector, **framing) for vector in crowd(500, 30, 2)]
    (comparer, pool), caller = door_of(crowd(60, 5, 1), street), walk_of(crowd(60, 1, 3)[0])
    with_them, alone = (comparer.compare(caller, p).features[:, :2] for p in (pool, Pool()))
    assert with_them == pytest.approx(alone, abs=0.05)


@pytest.fixture(scope="module")
def passers_by():
    return [list(DOORWAY.film([approach(person, 0)], FPS)) for person in range(20, 32)]


def saved_walks(folder):
    store = SiteStore(folder, Settings().device, (model := GaitModel.load()).name, cohort_in(model))
    return sum(pool.walks for pool in store.load().pools)


def test_a_pipeline_saves_its_site_but_never_a_few_walks(home, passers_by):
    with Pipeline.open(home) as pipeline:
        for frames in passers_by[: FEWEST_WALKS - 1]:
            play(pipeline, frames)
    assert not (home / "site.db").exists()
    with Pipeline.open(home) as pipeline:
        for frames in passers_by:
            play(pipeline, frames)
    assert saved_walks(home) >= FEWEST_WALKS
    before = (home / "site.db").read_bytes()
    with Pipeline.at(home, Settings(), learns=False) as pipeline:
        for frames in passers_by:
            play(pipeline, frames)
    assert (home / "site.db").read_bytes() == before


@pytest.mark.parametrize("damage", ["zeroed", "row"])
def test_recognition_goes_on_when_the_site_is_damaged(home, damage):
    model = GaitModel.load()
    SiteStore(home, Settings().device, model.name, cohort_in(model)).save(site_of(range(8)))
    if damage == "zeroed":
        (home / "site.db").write_bytes(bytes(8192))
    else:
        with closing(sqlite3.connect(home / "site.db")) as database, database:
            database.execute("UPDATE pools SET mean = x'00'")
    with Pipeline.open(home) as pipeline:
        assert play(pipeline, DOORWAY.film([approach(1, 2)], FPS))[-1].person == "one"


@pytest.mark.parametrize("seed", range(5))
def test_a_fingerprint_shows_a_small_turn_of_the_camera_but_not_noise_or_dimmer_light(seed):
    scene = replace(DOORWAY, seed=seed)
    first = fingerprint(scene.frame([], 0))
    assert is_same_view(first, fingerprint((scene.frame([], 1) * 0.8).astype(np.uint8)))
    assert not is_same_view(first, fingerprint(replace(scene, camera=Camera(2.2, 27)).frame([], 1)))


def test_height_is_compared_only_within_one_view_and_allows_for_distance():
    def ratio(row, height, scene=HERE):
        walks = np.zeros(2, EMBEDDING)
        walks["quality"], walks["step"], walks["growth"] = 1, 0.4, [[0, 0, 0], [0, 0.1, 0.085]]
        walks["place"], walks["scene"] = [(160, 200, 100), (160, row, height)], [HERE, scene]
        _, features = compare_bodies(walks[1], Gallery(["a"], np.zeros(1, int), walks[:1]))
        return calibration_in(GaitModel.load()).body(features).sum()

    assert ratio(200, 100) > 1 and ratio(180, 83) > 0.5
    assert ratio(200, 115) < -1 and ratio(180, 100) < -1
    assert ratio(200, 115, THERE) == 0


def test_the_same_step_length_at_another_pace_is_worse_evidence_than_the_same_walk_ratio():
    def ratio(step, pace):
        walks = np.array([walk_of(PEOPLE[0])] * 2)
        walks["step"], walks["log_period"] = [0.4, step], [0, -np.log(pace)]
        _, features = compare_bodies(walks[1], Gallery(["a"], np.zeros(1, int), walks[:1]))
        return calibration_in(GaitModel.load()).body(features).sum()

    assert ratio(0.48, 1.2) == pytest.approx(ratio(0.4, 1), abs=0.1)
    assert ratio(0.4, 1.2) < ratio(0.4, 1) - 0.3


def test_a_better_match_never_gives_a_lower_ratio():
    calibrator = calibration_in(GaitModel.load()).gait
    features = RNG.uniform(0, 1, (500, len(calibrator.hidden) - 1))
    better = features + RNG.uniform(0, 0.2, features.shape) * (
        np.arange(features.shape[1]) < SIMILARITIES
    )
    assert (calibrator(better) >= calibrator(features)).all()


def test_an_empty_pool_is_worth_nobody():
    assert Pool().people(vector_of(0)) == 0
