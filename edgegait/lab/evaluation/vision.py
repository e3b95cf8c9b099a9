"""Masks and tracks against their makers' labels: CDnet and PETS 2009."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from edgegait.capture.sources import VideoFile
from edgegait.lab.datasets import existing
from edgegait.lab.evaluation.figures import Bench, Figure
from edgegait.visits.observer import Observer

_FIRST_SCORED = {"office": 569, "pedestrian": 299}


def cdnet(bench: Bench) -> Iterator[Figure]:
    for scene, first in _FIRST_SCORED.items():
        truths = np.load(existing(bench.data / "cdnet" / f"{scene}.npz"))["truth"]
        observer, right, wrong = Observer(bench.settings), 0, 0
        frames = VideoFile(bench.data / "cdnet" / f"{scene}.mp4").frames()
        for index, (truth, (frame, seconds)) in enumerate(zip(truths, frames, strict=True)):
            observer.process(frame, seconds)
            found = np.zeros(truth.shape, bool)
            for body in observer.bodies:
                found[body.box.pixels] |= body.mask > 0
            if index >= first:
                right += int((found & (truth == 255)).sum())
                wrong += int((found & (truth <= 50)).sum() + (~found & (truth == 255)).sum())
        yield Figure(f"{scene}, F-measure", 2 * right / (2 * right + wrong))


def pets(bench: Bench) -> Iterator[Figure]:
    """Every track that makes a visit is scored, in the frames in which it is seen or hidden."""
    import motmetrics

    truth = np.loadtxt(existing(bench.data / "pets09" / "gt.txt"), delimiter=",")
    observer, seen = Observer(bench.settings), []
    for frame, seconds in VideoFile(bench.data / "pets09" / "s2l1.mp4").frames():
        observer.process(frame, seconds)
        zoom = len(frame) / bench.settings.working_height
        seen.append([(t, np.array(t.box) * zoom) for t in observer.passages if t.seen or t.hidden])
    score = motmetrics.MOTAccumulator(auto_id=True)
    for number, tracks in enumerate(seen, 1):
        rows = truth[(truth[:, 0] == number) & (truth[:, 6] > 0)]
        people = [(track, box) for track, box in tracks if track.is_person]
        a = np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]])[:, None]
        b = np.array([box for _, box in people]).reshape(1, -1, 4)
        shared = (np.minimum(a, b)[..., 2:] - np.maximum(a, b)[..., :2]).clip(0).prod(-1)
        iou = shared / (sum((box[..., 2:] - box[..., :2]).prod(-1) for box in (a, b)) - shared)
        score.update(
            rows[:, 1], [track.number for track, _ in people], np.where(iou >= 0.5, 1 - iou, np.nan)
        )
    yield Figure(
        "IDF1", float(motmetrics.metrics.create().compute(score, metrics=["idf1"])["idf1"].iloc[0])
    )
