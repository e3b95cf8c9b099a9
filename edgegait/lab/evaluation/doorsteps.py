"""Real people and things on doorsteps: who makes a visit, and what a spoilt outline costs."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import chain, groupby, islice, permutations, product
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from edgegait.capture.sources import open_source
from edgegait.compute.arrays import Image
from edgegait.events import Visit
from edgegait.lab import datasets
from edgegait.lab.evaluation.doors import Trial, kth_footage, labelled, run_trials, trust_figures
from edgegait.lab.evaluation.figures import Bench, Figure
from edgegait.lab.evaluation.site import Pass, door_with, play, takes_of
from edgegait.lab.footage import Frames, alterations, altered
from edgegait.pipeline import Pipeline

SPOILERS = ("umbrella", "tree_shadows", "spider_web", "wet_ground", "moths", "grey_frames")
THINGS = (
    "spider_web",
    "tree_shadows",
    "car_parks",
    "door_swings",
    "infrared_switch",
    "porch_light",
)
UNTRAINED = ("moths", "grey_frames")
_SCENES = (
    "casia-b-video/001-bkgrd-090.avi",
    "cdnet/pedestrian.mp4",
    "cdnet/office.mp4",
    "sbi/hallandmonitor.mp4",
)
_SEEDS, _FPS = 10, 12
_ENTER_S, _STAND_S = 1.5, 6


def _ended(pipeline: Pipeline, frames: Frames) -> list[Visit]:
    return [visit for visit in play(pipeline, frames) if visit.phase == "ended"]


def _entering(
    scene: Image, photo: Image, mask: Image, edge: int, rng: np.random.Generator
) -> Frames:
    """A still person slides in and stands. From above or below, part of them stays out of view."""
    rows, columns = scene.shape[:2]
    left, top, width, height = cv2.boundingRect(mask)
    zoom = rows * (rng.uniform(0.45, 0.8) if edge < 3 else rng.uniform(0.7, 1.3)) / height
    width, height = zoom * width, zoom * height
    x, y = rng.uniform(0.3, 0.7) * columns - width / 2, rng.uniform(0.05, 0.95) * (rows - height)
    y = max(rows - height * rng.uniform(0.55, 1), 0.05 * rows) if edge == 3 else y
    start = [(-width, y), (columns, y), (x, -height), (x, rows)][edge]
    grains = rng.normal(0, 2, (5, rows, columns, 1)).astype(np.float32)
    for index in range(round((1 + _ENTER_S + _STAND_S) * _FPS)):
        share = np.clip((index / _FPS - 1) / _ENTER_S, 0, 1)
        at = np.array(start) + share * (np.array([x, y]) - start) - zoom * np.array([left, top])
        placing = np.column_stack([zoom * np.eye(2), at])
        person, cover = (
            cv2.warpAffine(picture, placing, (columns, rows)) for picture in (photo, mask)
        )
        weight = cover.astype(np.float32) / 255
        frame = cv2.blendLinear(person, scene, weight, 1 - weight) + grains[index % len(grains)]
        yield frame.clip(0, 255).astype(np.uint8), index / _FPS


def street_people(bench: Bench, people: slice = datasets.CCP_TEST) -> Iterator[Figure]:
    """CCP's people who were kept out of training, each from one of the four edges in turn."""
    scenes = [next(iter(open_source(str(bench.data / name)).frames()))[0] for name in _SCENES]
    rng, rows = np.random.default_rng(0), []
    with door_with(bench, {}) as door:
        for index, (photo, mask) in enumerate(datasets.ccp(bench.data, people)):
            visits = _ended(
                door, _entering(scenes[index // 4 % len(scenes)], photo, mask, index % 4, rng)
            )
            is_kept = len(visits) == 1 and visits[0].end_s > _ENTER_S + _STAND_S + 0.5
            _, top, _, height = cv2.boundingRect(mask)
            thighs = mask[top + height * 68 // 100] > 0  # A skirt or a coat hides the gap.
            is_long = np.count_nonzero(np.diff(thighs)) <= 2 and 5 * thighs.sum() > height
            rows.append((is_kept, index % 4, is_long))
    kept, edges, long = np.array(rows).T
    yield Figure.share("one visit, kept while they stand", kept)
    for edge, name in enumerate(("the left", "the right", "above", "below")):
        yield Figure.share(f"from {name}", kept[edges == edge])
    yield Figure.share("in a long coat or a skirt", kept[long == 1])
    yield Figure.share("in anything else", kept[long == 0])


def things(bench: Bench) -> Iterator[Figure]:
    """Clips with nobody in them, at a door where an alarm is possible."""
    walks = [
        take.walk
        for clip in sorted(bench.data.glob("casia-b-video/001-[nbc]?-0?-*"))
        for take in takes_of(bench, open_source(str(clip)).frames())
    ]
    with door_with(bench, {"walker": walks}, learns=False) as door, TemporaryDirectory() as folder:
        clips: dict[str, Iterator[Frames]] = {
            name: iter([open_source(str(bench.data / "sbi" / f"{name}.mp4")).frames()])
            for name in ("highwayi", "foliage")
        }
        empty = Path(folder) / "empty.mkv"
        alterations(bench.data)["empty_scene"](bench.data / _SCENES[0], empty)
        for case in *THINGS, *UNTRAINED:
            clips[case] = map(partial(_seeded, bench, case, empty), range(_SEEDS))
        for name, films in clips.items():
            visits = [visit for frames in films for visit in _ended(door, frames)]
            yield Figure(f"{name}: visits", len(visits))
            yield Figure(f"{name}: alarms", sum(visit.status == "stranger" for visit in visits))


def _seeded(bench: Bench, case: str, clip: Path, seed: int) -> Frames:
    return altered(bench.data, case, clip, seed=seed)


def _altered_passes(bench: Bench, case: str | None, **options: object) -> list[Pass]:
    """KTH outdoors: each half in turn is enrolled from clean clips, and all are played altered."""
    clean, changed = kth_footage(bench), kth_footage(bench, case, **options)
    enrolled, played = (
        labelled(clips, f"d1_{take}") + labelled(clips, f"d3_{take}")
        for clips, take in ((clean, "a"), (changed, "b"))
    )
    people = sorted({clip.person for clip in clean})
    trials = [
        Trial([clip for clip in enrolled if clip.person in people[half::2]], played)
        for half in (0, 1)
    ]
    return [*chain(*run_trials(bench, trials, learns=False).values())]


def spoilt(bench: Bench) -> Iterator[Figure]:
    everything = []
    for case in SPOILERS:
        passes = _altered_passes(bench, case)
        everything += passes
        yield Figure.share(f"{case}: a visit", (p.visits for p in passes))
        yield from islice(trust_figures(passes, f"{case}: "), 4)
    yield Figure.share("all: a visit", (p.visits for p in everything))
    yield from trust_figures(everything, "all: ")


def interruptions(bench: Bench) -> Iterator[Figure]:
    """Reflections, slow cameras, and a stop in the first pass of each clip."""
    cases: list[tuple[str | None, dict[str, object]]] = [
        (None, {}),
        ("glass_reflection", {}),
        ("low_fps", {"fps": 7}),
        ("repeated_frames", {"fps": 5}),
    ]
    for case, options in cases:
        passes = _altered_passes(bench, case, **options)
        yield Figure.share(
            f"{case or 'clean'}: exactly one visit", (len(p.visits) == 1 for p in passes)
        )
        yield from islice(trust_figures(passes, f"{case or 'clean'}: "), 4)
    yield from _stops(bench)


def _stops(bench: Bench) -> Iterator[Figure]:
    """Longer stops repeat the middle of the short one."""
    clips = kth_footage(bench)
    people = {
        c.person: [t.walk for t in takes_of(bench, c.frames())] for c in labelled(clips, "d1_a")
    }
    outcomes: dict[int, list[bool]] = {0: [], 15: [], 180: [], 600: []}
    with door_with(bench, people, learns=False) as door:
        for clip, stopped in zip(
            labelled(clips, "d1_b"),
            labelled(kth_footage(bench, "stops_and_waits"), "d1_b"),
            strict=True,
        ):
            plain, frames = [f for f, _ in clip.frames()], [f for f, _ in stopped.frames()]
            stop = next(
                i
                for i, (a, b) in enumerate(zip(plain, frames, strict=False))
                if cv2.norm(a, b, cv2.NORM_L1) > a.size / 2
            )
            for seconds, named in outcomes.items():
                wait = (frames[stop + i % 320] for i in range(seconds * datasets.FPS))
                film = chain(plain[:stop], wait, plain[stop:])
                visits = _ended(door, ((frame, i / datasets.FPS) for i, frame in enumerate(film)))
                named.append(len(visits) == len(clip.passes) and visits[0].person == clip.person)
    for seconds, named in outcomes.items():
        yield Figure.share(f"a stop of {seconds} s: one visit, named", named)


def hand_over(bench: Bench) -> Iterator[Figure]:
    """One of CASIA-B's walkers vanishes in mid-picture, and another goes on from there."""
    clips = sorted(bench.data.glob("casia-b-video/*-nm-01-*"))
    with door_with(bench, {}) as door:
        counts = {
            (first, second): len(
                _ended(door, altered(bench.data, "hand_over", first, other=second))
            )
            for first, second in product(clips, repeat=2)
        }
    yield Figure.share(
        "two people make two visits", (counts[pair] == 2 for pair in permutations(clips, 2))
    )
    yield Figure.share("one person makes one", (counts[clip, clip] == 1 for clip in clips))


def kth_carrying(bench: Bench) -> Iterator[Figure]:
    agree, labels = [], []
    with door_with(bench, {}) as door:
        for _, clips in groupby(kth_footage(bench), lambda clip: (clip.person, clip.label[:2])):
            visits = [visit for clip in clips for visit in _ended(door, clip.frames())]
            said = [
                visit.traits["carrying"].label for visit in visits if "carrying" in visit.traits
            ]
            labels += ["carrying" in visit.traits for visit in visits]
            agree += [len(set(said)) == 1] * (len(said) > 1)
    yield Figure.share("passes with a label", labels)
    yield Figure.share("recordings whose labels all agree", agree)
