"""Masks and tracks against their makers' labels: CDnet and PETS 2009."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from edgegait.capture.sources import VideoFile
from edgegait.compute.arrays import Floats, Image, window
from edgegait.lab.datasets import existing, packed_masks
from edgegait.lab.evaluation.figures import Bench, Figure
from edgegait.pipeline import Pipeline
from edgegait.synthetic import household
from edgegait.synthetic.body import Body
from edgegait.synthetic.figure import Shape, walker
from edgegait.synthetic.masks import walking_masks
from edgegait.vision.boxes import Box
from edgegait.vision.person import Kind, PersonTest

_FIRST_SCORED = {"office": 569, "pedestrian": 299}


def cdnet(bench: Bench) -> Iterator[Figure]:
    return _f_measures(bench, "cdnet", _FIRST_SCORED)


def sbi(bench: Bench) -> Iterator[Figure]:
    scenes = "caviar1", "hallandmonitor", "humanbody2", "cavignal"
    return _f_measures(bench, "sbi", dict.fromkeys(scenes, 0))


def _f_measures(bench: Bench, folder: str, first_scored: dict[str, int]) -> Iterator[Figure]:
    for scene, first in first_scored.items():
        truths = np.load(existing(bench.data / folder / f"{scene}.npz"))["truth"]
        pipeline, right, wrong = Pipeline(bench.settings), 0, 0
        frames = VideoFile(bench.data / folder / f"{scene}.mp4").frames()
        for index, (truth, (frame, seconds)) in enumerate(zip(truths, frames, strict=True)):
            pipeline.process(frame, seconds)
            assert pipeline.scene
            found = np.zeros(truth.shape, bool)
            for body in pipeline.scene.bodies_at(pipeline.pacer.ms):
                found |= cv2.resize(body.mask_in(pipeline.scene.view), truth.shape[::-1]) > 127
            if index >= first:
                right += int((found & (truth == 255)).sum())
                wrong += int((found & (truth <= 50)).sum() + (~found & (truth == 255)).sum())
        yield Figure(f"{scene}, F-measure", 2 * right / (2 * right + wrong))


def shape_codebook(bench: Bench) -> Iterator[Figure]:
    """Vaidya and Shah's person test beside ours, when both keep as many of CASIA-A's walkers."""
    from sklearn.cluster import KMeans

    rng, times = np.random.default_rng(0), np.arange(0, 1, 0.25).tolist()

    def cut(masks: Iterable[Image]) -> list[Image]:
        boxes = ((mask, cv2.boundingRect(mask)) for mask in masks)
        return [255 * m[y : y + h, x : x + w] for m, (x, y, w, h) in boxes if h >= 20]

    def rendered(shape: Shape, count: int) -> list[Image]:
        poses = ((Body.random(i), rng.uniform(0, 360), rng.uniform(1, 3.5)) for i in range(count))
        return cut(
            mask
            for body, view, up in poses
            for mask in walking_masks(
                body, times, view, camera_height_m=up, distance_m=5, shape=shape
            )
        )

    def square(mask: Image) -> Image:
        (height, width), side = mask.shape, max(mask.shape) * 5 // 4
        return window(
            mask, (width - side) // 2, (height - side) // 2, side, side, cv2.BORDER_CONSTANT
        )

    def is_walker(mask: Image) -> bool:
        """The network reads pixels too, so the outline is painted dark on a plain ground."""
        frame = cv2.cvtColor(150 - square(mask) // 3, cv2.COLOR_GRAY2BGR)
        left, top, width, height = cv2.boundingRect(square(mask))
        box = Box(left, top, left + width, top + height)
        return (
            network.kind(frame, np.full_like(frame, 150), box, square(mask)[box.pixels])
            is Kind.WALKER
        )

    def rows(masks: list[Image]) -> Floats:
        return np.array(
            [
                cv2.resize(square(mask), (12, 12), interpolation=cv2.INTER_AREA).ravel()
                for mask in masks
            ]
        )

    files = sorted(existing(bench.data / "casia-a").glob("*.npz"))
    people = cut(m for path in files for _, masks in packed_masks(path) for m in masks[15:-15:8])
    others = [
        mask
        for shape in (
            household.dog,
            household.with_pram,
            household.in_wheelchair,
            household.hand_in_hand,
        )
        for mask in rendered(shape, 60)
    ]
    book, network = (
        KMeans(128, n_init=1, random_state=0).fit(rows(rendered(walker, 400))),
        PersonTest(),
    )
    kept = Figure.share("network: real walkers kept", (is_walker(m) for m in people))
    threshold = np.quantile(book.transform(rows(people)).min(axis=1), kept.value)
    yield kept
    yield Figure.share("network: others refused", (not is_walker(m) for m in others))
    yield Figure.share(
        "codebook: others refused", book.transform(rows(others)).min(axis=1) > threshold
    )


def pets(bench: Bench) -> Iterator[Figure]:
    """Every track that makes a visit is scored, in the frames in which it is seen or hidden."""
    import motmetrics

    truth = np.loadtxt(existing(bench.data / "pets09" / "gt.txt"), delimiter=",")
    pipeline, seen = Pipeline(bench.settings), []
    for frame, seconds in VideoFile(bench.data / "pets09" / "s2l1.mp4").frames():
        pipeline.process(frame, seconds)
        assert pipeline.scene
        zoom = len(frame) / bench.settings.working_height
        seen.append(
            [(t, np.array(t.box) * zoom) for t in pipeline.scene.tracklets if t.seen or t.hidden]
        )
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
