"""Doors that nobody tuned to: another day, a new door, and odd cameras, through the pipeline."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, permutations, product
from pathlib import Path

import numpy as np

from edgegait.capture.sources import open_source
from edgegait.compute.arrays import Image
from edgegait.lab import datasets
from edgegait.lab.evaluation.figures import Bench, Figure
from edgegait.lab.evaluation.site import Pass, SharedCamera, door_with, takes_of
from edgegait.lab.evaluation.video import by_pass, kth_passes
from edgegait.lab.footage import Frames, altered, nearing, painted

ODD_CAMERAS = ("looking_down", "squeezed", "fisheye", "rolled", "hedge")
WHOLE = [(-math.inf, math.inf)]
_SHUFFLES = 4  # Each deals everybody into rosters once.
_SURE = 0.95


@dataclass(frozen=True, eq=False)
class Footage:
    person: str
    label: str
    frames: Callable[[], Frames]
    passes: list[tuple[float, float]]


@dataclass(frozen=True, eq=False)
class Trial:
    """One door: what it enrols, what passes it unscored, and what is then scored."""

    enrolled: Collection[Footage]
    played: Collection[Footage]
    passing: Collection[Footage] = ()


def run_trials(bench: Bench, trials: Sequence[Trial], *, learns: bool) -> dict[Trial, list[Pass]]:
    """With `learns`, each door learns from all that it sees, as under `run`; else as `identify`."""
    walks = {
        clip: takes_of(bench, clip.frames()) for clip in {c for t in trials for c in t.enrolled}
    }
    passes: dict[Trial, list[Pass]] = {trial: [] for trial in trials}
    with ExitStack() as stack:
        rosters, doors = [], []
        for trial in trials:
            roster = {
                clip.person: [
                    t.walk for c in trial.enrolled if c.person == clip.person for t in walks[c]
                ]
                for clip in trial.enrolled
            }
            rosters.append(roster)
            doors.append(stack.enter_context(door_with(bench, roster, learns=learns)))
        camera = SharedCamera(bench.settings, doors)
        for is_scored in False, True:
            shown = [trial.played if is_scored else trial.passing for trial in trials]
            clips = list(dict.fromkeys(clip for own in shown for clip in own))
            for index in np.random.default_rng(0).permutation(len(clips)):
                clip = clips[index]
                heard = camera.show(
                    clip.frames(), (d for d, own in enumerate(shown) if clip in own)
                )
                for door, messages in heard.items() if is_scored else ():
                    is_enrolled = clip.person in rosters[door]
                    passes[trials[door]] += [
                        Pass(clip.person, is_enrolled, own)
                        for own in by_pass(messages, clip.passes)
                    ]
    return passes


def trust_figures(passes: list[Pass], note: str = "") -> Iterator[Figure]:
    """A wrong name or a false alarm counts if any message gave it, even one later withdrawn."""

    def is_alarm(one: Pass) -> bool:
        return any(message.status == "stranger" for message in one.messages)

    residents, strangers = ([p for p in passes if p.enrolled == side] for side in (True, False))
    yield Figure.share(f"{note}named", (p.names == {p.person} for p in residents))
    yield Figure.share(
        f"{note}strangers named", (any(m.person for m in p.messages) for p in strangers)
    )
    yield Figure.share(
        f"{note}residents named wrongly",
        (any(m.person not in (None, p.person) for m in p.messages) for p in residents),
    )
    yield Figure.share(f"{note}false alarms", map(is_alarm, residents))
    yield Figure.share(f"{note}strangers called so", map(is_alarm, strangers))
    sure = [(p, visit) for p in passes for visit in p.visits if visit.confidence >= _SURE]
    yield Figure.share(
        f"{note}sure answers right",
        (v.person == p.person if v.person else not p.enrolled for p, v in sure),
    )


def figures_by_note(bench: Bench, notes: dict[Trial, str], *, learns: bool) -> Iterator[Figure]:
    """Trials that have the same note are counted together."""
    passes = run_trials(bench, list(notes), learns=learns)
    for note in dict.fromkeys(notes.values()):
        own = [one for trial in notes if notes[trial] == note for one in passes[trial]]
        yield from trust_figures(own, f"{note}: ")


def door_figures(
    bench: Bench, name: str, enrolled: list[Footage], played: list[Footage], sizes: Sequence[int]
) -> Iterator[Figure]:
    people, trials = sorted({clip.person for clip in enrolled}), {}
    for size in sizes:
        rng = np.random.default_rng(size)
        for order in (rng.permutation(people) for _ in range(1 if size == 1 else _SHUFFLES)):
            for at in range(0, len(people) - size + 1, size):
                roster = order[at : at + size]
                trial = Trial([clip for clip in enrolled if clip.person in roster], played)
                trials[trial] = f"{name}, {size} enrolled"
    return figures_by_note(bench, trials, learns=bench.learns)


def kth_footage(bench: Bench, case: str | None = None, **options: object) -> list[Footage]:
    """Labels read `d1_a`. An altered clip is made only once it is played."""

    def frames(clip: str) -> Callable[[], Frames]:
        if case:
            return cache(partial(altered, bench.data, case, Path(clip), **options))
        return open_source(clip).frames

    return [
        Footage(person, clip[-8:-4], frames(clip), spans)
        for person, clips in sorted(kth_passes(bench).items())
        for clip, spans in clips.items()
    ]


def labelled(clips: list[Footage], label: str) -> list[Footage]:
    return [clip for clip in clips if clip.label == label]


def tomorrow(bench: Bench, household: int = 5) -> Iterator[Figure]:
    """Three groups of five take each of the parts: residents, passers-by and strangers."""
    clips, trials = kth_footage(bench), []
    people = sorted({clip.person for clip in clips})
    for residents, passers, _ in permutations(people[first::3] for first in range(3)):
        for day, at in product(("d1", "d2", "d3", "d4"), range(0, 6 - household, household)):
            roster = residents[at : at + household]
            enrolled = [c for c in clips if c.person in roster and not c.label.startswith(day)]
            played = [c for c in clips if c.person not in passers and c.label.startswith(day)]
            trials.append(Trial(enrolled, played, [c for c in clips if c.person in passers]))
    return trust_figures([*chain(*run_trials(bench, trials, learns=True).values())])


def _painted_set(bench: Bench, name: str, ground: int, body: int) -> list[Footage]:
    return [
        Footage(path.stem, key, partial(painted, masks, ground, body), WHOLE)
        for path in sorted(datasets.existing(bench.data / name).glob("*.npz"))
        for key, masks in datasets.packed_masks(path)
    ]


def _parted(clips: list[Footage], labels: str) -> tuple[list[Footage], list[Footage]]:
    """Those with one of the labels, which are enrolled, and the rest."""
    enrolled = [clip for clip in clips if clip.label in labels.split()]
    return enrolled, [clip for clip in clips if clip not in enrolled]


def new_door(bench: Bench) -> Iterator[Figure]:
    def head_on(masks: Image, person: int) -> Frames:
        return painted(nearing(masks, person), 150, 55)

    night = _painted_set(bench, "casia-c", 35, 190)
    front = [
        Footage(str(w.person), f"{w.condition}{w.take}", partial(head_on, w.masks, w.person), WHOLE)
        for w in datasets.casia_b(bench.data, datasets.VALIDATION_PEOPLE)
        if w.view == 0
    ]
    yield from door_figures(bench, "by night", *_parted(night, "fn00 fn01"), (1, 3, 5, 12))
    yield from door_figures(bench, "head-on", *_parted(front, "nm1 nm2 nm3 nm4"), (1, 3, 5, 12))


def held_out(bench: Bench) -> Iterator[Figure]:
    """New doors, with people who must have no part in any choice."""
    outdoors = _painted_set(bench, "casia-a", 150, 55)
    for way in "00", "45", "90":
        clips = [clip for clip in outdoors if clip.label.startswith(way)]
        yield from door_figures(
            bench, f"CASIA-A {way}", *_parted(clips, f"{way}_1 {way}_2"), (1, 5)
        )


def odd_cameras(bench: Bench) -> Iterator[Figure]:
    for case in ODD_CAMERAS:
        clips = kth_footage(bench, case)
        yield from door_figures(
            bench, case, labelled(clips, "d1_a"), labelled(clips, "d1_b"), (1, 5)
        )


def turned(bench: Bench) -> Iterator[Figure]:
    """The camera is rolled by 12 degrees after enrolment."""
    played = labelled(kth_footage(bench, "rolled", degrees=12), "d1_b")
    return door_figures(bench, "turned", labelled(kth_footage(bench), "d1_a"), played, (1, 5))
