"""From real video to a name: KTH, and a user's own clips."""

from __future__ import annotations

import csv
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from zlib import crc32

from edgegait.capture.sources import open_source
from edgegait.errors import InputError
from edgegait.events import Visit
from edgegait.gait.walk import Walk
from edgegait.lab import datasets
from edgegait.lab.evaluation.figures import Bench, Figure
from edgegait.lab.evaluation.masks import roster_figures
from edgegait.lab.evaluation.site import Pass, door_with, pass_figures, play, takes_of
from edgegait.lab.footage import Frames
from edgegait.lab.trials import Embedded
from edgegait.people.enrolment import EmbeddedWalk, tracklets_in
from edgegait.synthetic.water import submerged

Spans = dict[str, list[tuple[float, float]]]


def _half_enrolled(
    bench: Bench, gallery: dict[str, list[str]], probes: dict[str, Spans]
) -> list[Pass]:
    """Enrol every other person and play everyone's probes; then the reverse."""
    passes = []
    for half in list(gallery)[::2], list(gallery)[1::2]:
        people = {
            name: [take.walk for clip in gallery[name] for take in _takes(bench, clip)]
            for name in half
        }
        with door_with(bench, people) as pipeline:
            for name, clips in probes.items():
                for clip, spans in clips.items():
                    messages = play(pipeline, _frames(bench, clip))
                    passes += [Pass(name, name in half, own) for own in by_pass(messages, spans)]
    return passes


def by_pass(messages: list[Visit], spans: list[tuple[float, float]]) -> list[list[Visit]]:
    """A visit belongs to the one pass that it overlaps most, if any."""
    passes: list[list[Visit]] = [[] for _ in spans]
    for visit in (message for message in messages if message.phase == "ended"):
        shared = [min(visit.end_s, end) - max(visit.start_s, start) for start, end in spans]
        if max(shared) > 0:
            passes[shared.index(max(shared))] += [m for m in messages if m.id == visit.id]
    return passes


def _frames(bench: Bench, clip: str) -> Frames:
    frames = open_source(clip).frames()
    return submerged(frames, crc32(Path(clip).name.encode())) if bench.submerged else frames


@cache
def _takes(bench: Bench, clip: str) -> list[EmbeddedWalk]:
    return takes_of(bench, _frames(bench, clip))


def kth_passes(bench: Bench) -> dict[str, Spans]:
    """For each person and clip, the start and end of each pass in seconds."""
    folder = bench.data / "kth"
    spans: dict[str, Spans] = defaultdict(lambda: defaultdict(list))
    with datasets.existing(folder / "passes.csv").open() as file:
        for row in csv.DictReader(file):
            span = int(row["first_frame"]) / datasets.FPS, int(row["last_frame"]) / datasets.FPS
            spans[row["person"]][str(folder / row["clip"])].append(span)
    return spans


def _kth(
    bench: Bench, enrols: Callable[[str], bool], probes: Callable[[str], bool]
) -> Iterator[Figure]:
    spans = kth_passes(bench)
    gallery = {
        name: [clip for clip in clips if enrols(clip[-8:-4])]
        for name, clips in sorted(spans.items())
    }
    played = {
        name: {c: s for c, s in clips.items() if probes(c[-8:-4])} for name, clips in spans.items()
    }
    return pass_figures(_half_enrolled(bench, gallery, played))


@cache
def kth_walks(bench: Bench) -> dict[str, list[Walk]]:
    """Each clip's passes, as the vision stage saw them."""
    return {
        clip.stem: [
            p.walk()
            for p in tracklets_in(clip.name, open_source(str(clip)).frames(), bench.settings)
        ]
        for clip in sorted(datasets.existing(bench.data / "kth").glob("*.mp4"))
    }


def kth(bench: Bench) -> Iterator[Figure]:
    return _kth(bench, lambda take: take.endswith("a"), lambda take: take.endswith("b"))


def kth_elsewhere(bench: Bench) -> Iterator[Figure]:
    return _kth(
        bench, lambda take: take.startswith("d1"), lambda take: take.startswith(("d3", "d4"))
    )


def kth_rosters(bench: Bench) -> Iterator[Figure]:
    """Small households, judged at the end of each walk that has a cycle."""
    walks = (
        (int(clip[6:8]), "all", 0, clip.endswith("a"), walk.cycles())
        for clip, passes in kth_walks(bench).items()
        for walk in passes
    )
    return roster_figures(bench, Embedded.of(bench.model, walks), (1, 2, 5))


def _kth_with(bench: Bench, note: str) -> Iterator[Figure]:
    return (replace(figure, name=f"{note}: {figure.name}") for figure in kth(bench))


def underwater(bench: Bench) -> Iterator[Figure]:
    """Simulated water, for enrolment too."""
    for environment in "air", "underwater":
        yield from _kth_with(replace(bench, submerged=True, environment=environment), environment)


def segmenters(bench: Bench) -> Iterator[Figure]:
    for name in "frame-difference", "running-average", "gaussian-mixture":
        yield from _kth_with(replace(bench, segmenter=name), name)


def _own_halves(bench: Bench) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    if not bench.clips:
        raise InputError("this protocol needs --clips")
    people = {
        name: list(map(str, clips)) for name, clips in datasets.labelled_clips(bench.clips).items()
    }
    return (
        {name: clips[: len(clips) // 2] for name, clips in people.items()},
        {name: clips[len(clips) // 2 :] for name, clips in people.items()},
    )


def own_clips(bench: Bench) -> Iterator[Figure]:
    """The first half of each person's clips enrol them; each of the rest counts as one pass."""
    gallery, rest = _own_halves(bench)
    probes = {
        name: {clip: [(-math.inf, math.inf)] for clip in clips} for name, clips in rest.items()
    }
    return pass_figures(_half_enrolled(bench, gallery, probes))


def own_walks(bench: Bench) -> Embedded:
    walks = (
        (person, "all", 0, half == 0, Walk.unpack(take.walk.masks).cycles())
        for half, people in enumerate(_own_halves(bench))
        for person, clips in enumerate(people.values())
        for clip in clips
        for take in _takes(bench, clip)
    )
    return Embedded.of(bench.model, walks)
