"""One person's masks over one pass, as enrolment stores them."""

from __future__ import annotations

import io
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from operator import sub

import cv2
import numpy as np

from edgegait.compute.arrays import Floats, Image
from edgegait.gait.cycles import Cycle, cycles_of
from edgegait.vision.boxes import Box, median_sides
from edgegait.vision.fingerprint import UNKNOWN

_LONGEST_PAUSE_MS = 700


@dataclass(frozen=True)
class Walk:
    view: Box  # the working frame
    times: list[int]  # ms
    boxes: list[Box]
    masks: list[Image]  # each the size of its box
    scene: Floats = field(default_factory=UNKNOWN.copy)  # the background's fingerprint

    @property
    def is_side_on(self) -> bool:
        """Whether it goes across the picture and keeps its distance."""
        if not self.boxes:
            return False
        edge = min(len(self.boxes) // 4 + 1, 5)
        first, last = median_sides(self.boxes[:edge]), median_sides(self.boxes[-edge:])
        left, top, right, bottom = map(sub, last, first)
        across = abs(left + right) / 2
        return bool(across > (first[3] - first[1]) / 3 and max(abs(top), abs(bottom)) < across / 6)

    @cached_property
    def centres(self) -> Floats:
        """The column and the row of each mask's centre of mass."""
        masses = map(cv2.moments, self.masks)
        inside = np.array([[m["m10"] / m["m00"], m["m01"] / m["m00"]] for m in masses])
        return np.asarray(np.array(self.boxes)[:, :2] + inside + 0.5).T

    def longest_stretch(self) -> Walk:
        """The longest part in which the person neither stood still nor was lost from view."""
        runs: list[list[int]] = []
        for index, (box, following) in enumerate(pairwise(self.boxes)):
            if box != following:
                if not runs or self.times[index] - self.times[runs[-1][-1]] > _LONGEST_PAUSE_MS:
                    runs.append([])
                runs[-1].append(index)
        if not runs:
            return self
        run = max(runs, key=len)
        part = slice(run[0], run[-1] + 1)
        return replace(self, times=self.times[part], boxes=self.boxes[part], masks=self.masks[part])

    def cycles(self) -> list[Cycle]:
        return cycles_of(self.masks, None, [ms / 1000 for ms in self.times], self.boxes)

    def pack(self) -> bytes:
        bits = np.packbits(np.concatenate([mask.ravel() for mask in self.masks]))
        np.savez_compressed(
            file := io.BytesIO(),
            view=self.view,
            times=self.times,
            boxes=self.boxes,
            bits=bits,
            scene=self.scene,
        )
        return file.getvalue()

    @classmethod
    def unpack(cls, packed: bytes) -> Walk:
        with np.load(io.BytesIO(packed)) as stored:
            boxes = [Box(*sides) for sides in stored["boxes"].tolist()]
            parts = np.split(
                np.unpackbits(stored["bits"]) * 255, np.cumsum([box.area for box in boxes])
            )
            masks = [
                part.reshape(box.height, box.width) for box, part in zip(boxes, parts, strict=False)
            ]
            return cls(
                Box(*stored["view"].tolist()),
                stored["times"].tolist(),
                boxes,
                masks,
                stored.get("scene", UNKNOWN),
            )
