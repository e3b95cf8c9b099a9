"""Endless crops for the mask refiner, with every nuisance that it must ignore."""

from __future__ import annotations

import cv2
import numpy as np

from edgegait.compute.arrays import Image
from edgegait.lab.training.nuisances import spoil, wet_ground
from edgegait.lab.training.painter import SIZE, Painter
from edgegait.synthetic.scene import triple
from edgegait.vision.refiner import features


def mask_sample(painter: Painter) -> tuple[Image, Image]:
    """The refiner's input, and how much of each pixel the foreground covers, from 0 to 255."""
    rng, chance, scene = painter.rng, painter.chance, painter.backdrop()
    seen, behind, truth = scene.copy(), scene.copy(), np.zeros(SIZE[::-1], np.float32)
    clothes_seed, figure = int(rng.integers(1 << 30)), painter.any_figure()
    if chance(0.25):  # Someone stood in view when the background was learnt.
        ghost = figure if chance(0.4) else painter.any_figure()
        painter.draw(
            behind,
            scene,
            ghost,
            clothes_seed,
            9,
            min(rng.uniform(0.2, 3), 1),
            further_off=chance(0.5),
        )
    if chance(0.13):  # Or the background holds only their shadow, or a patch of different light.
        painter.draw(behind, scene, painter.any_figure(), clothes_seed, spread=20, opacity=0)
        a, b = rng.integers(-20, 90, (2, 2)).tolist()
        behind *= triple(1 + cv2.rectangle(np.zeros_like(truth), a, b, rng.normal(-0.05, 0.15), -1))
    if chance(0.12):
        truth = painter.draw(seen, scene, painter.any_figure(), clothes_seed + 1, spread=22)
    if chance(0.1):  # A reflection below the feet has stretched the region.
        placing = painter.placing_above(figure)
        cover = painter.draw(seen, scene, figure, clothes_seed, 0, placing=placing)
        wet_ground(painter, seen, scene, cover)
        truth = np.maximum(truth, cover)
    elif chance(0.82):
        truth = np.maximum(truth, painter.draw(seen, scene, figure, clothes_seed, spread=4))
    elif chance(0.5):
        painter.draw(seen, scene, figure, clothes_seed, spread=20, opacity=0)
    spoil(painter, seen, behind, scene, truth)
    seen_bytes, behind_bytes = painter.photograph(seen, behind)
    coverage = (truth * 255).astype(np.uint8)
    if chance(0.25):  # the edge of the frame
        rows, columns = rng.integers(1, 14), rng.integers(1, 36)
        edges = [np.s_[:rows], np.s_[-rows:], np.s_[:, :columns], np.s_[:, -columns:]]
        for edge in rng.choice(4, rng.integers(1, 3)):
            for picture in seen_bytes, behind_bytes, coverage:
                picture[edges[edge]] = 0
    return features(seen_bytes, behind_bytes), coverage
