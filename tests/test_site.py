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
from edgegait.recognition.site import FEWEST_WALKS, LEAST_STRANGER, Pool, Site
from edgegait.recognition.site_store import SiteStore
from edgegait.synthetic.camera import Camera
from edgegait.synthetic.doorway import DOORWAY, approach
from edgegait.vision.fingerprint import fingerprint, is_same_view
from tests.conftest import FPS

RNG = np.random.default_rng(0)
CAMERA, *PEOPLE = unit(RNG.standard_normal((13, 512))).astype(np.float32)
HERE, THERE = (0.5 * unit(RNG.standard_normal((2, 128)))).astype(np.float32)
SCATTER = np.array([0.03, 3], np.float32)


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
        site.learn(walk_of(vector_of(person), scene), SCATTER, 1)
    return site


def test_one_frequent_caller_does_not_become_the_mean():
    assert site_of([1] * 50).pool(HERE).people(vector_of(0)) < 2
    assert site_of([*range(1, 11)] * 5).pool(HERE).people(vector_of(0)) > 4


@given(st.lists(st.floats(0, 1), max_size=30))
def test_only_walks_that_may_well_be_strangers_count(chances):
    site = Site()
    for chance in chances:
        site.learn(walk_of(vector_of(1)), SCATTER, chance)
    pool = site.pool(HERE)
    assert pool.walks == sum(chance > LEAST_STRANGER for chance in chances)
    assert 0 <= pool.people(vector_of(0)) <= pool.walks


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
    assert not pool.scatter.any()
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
            "ALTER TABLE pools DROP scatter; ALTER TABLE pools DROP framing; PRAGMA user_version=1"
        )
    (pool,) = store.load().pools
    assert pool.walks == 8 and not pool.scatter.any()


def crowd(ways, count, seed):
    """People who differ from each other in only so many ways."""
    directions = np.random.default_rng(0).standard_normal((ways, 512))
    return unit(np.random.default_rng(seed).standard_normal((count, ways)) @ directions)


def door_of(residents, passers_by):
    gallery = Gallery(list("abcde"), np.arange(5), np.array(list(map(walk_of, residents))))
    comparer, pool = GaitComparer(gallery, cohort_in(GaitModel.load())), Pool()
    for walk in passers_by:
        pool.add(walk, comparer.scatter(walk, pool), 1)
    return comparer, pool


def test_strangers_score_alike_once_a_door_has_seen_how_alike_its_people_are():
    def tail(ways, passers_by):
        comparer, pool = door_of(crowd(ways, 5, 1), map(walk_of, crowd(ways, passers_by, 2)))
        scores = [comparer.compare(walk_of(v), pool).features[:, 0] for v in crowd(ways, 200, 3)]
        return np.quantile(scores, 0.99)

    assert tail(20, 0) > 1.3 * tail(60, 0)
    assert tail(20, 30) == pytest.approx(tail(60, 30), rel=0.2)


def test_unnamed_residents_do_not_widen_the_spread():
    residents = crowd(60, 5, 1)
    strangers, own = (
        door_of(residents, map(walk_of, vectors))[1].scatter[0]
        for vectors in (crowd(60, 20, 2), np.tile(residents, (4, 1)))
    )
    assert own < 2 * strangers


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


def test_a_better_match_never_gives_a_lower_ratio():
    calibrator = calibration_in(GaitModel.load()).gait
    features = RNG.uniform(0, 1, (500, len(calibrator.hidden) - 1))
    better = features + RNG.uniform(0, 0.2, features.shape) * (
        np.arange(features.shape[1]) < SIMILARITIES
    )
    assert (calibrator(better) >= calibrator(features)).all()


def test_an_empty_pool_is_worth_nobody():
    assert Pool().people(vector_of(0)) == 0
