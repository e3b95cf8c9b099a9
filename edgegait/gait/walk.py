"""One person's masks over one pass, as enrolment stores them."""

from __future__ import annotations

import io
from dataclasses import dataclass

import numpy as np

from edgegait.arrays import Image
from edgegait.gait.cycles import Cycle, cycles_of
from edgegait.vision.boxes import Box


@dataclass(frozen=True)
class Walk:
    view: Box  # the working frame
    times: list[int]  # ms
    boxes: list[Box]
    masks: list[Image]  # each the size of its box

    def cycles(self) -> list[Cycle]:
        return cycles_of(self.masks, None, [ms / 1000 for ms in self.times])

    def pack(self) -> bytes:
        bits = np.packbits(np.concatenate([mask.ravel() for mask in self.masks]))
        np.savez_compressed(
            file := io.BytesIO(), view=self.view, times=self.times, boxes=self.boxes, bits=bits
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
            return cls(Box(*stored["view"].tolist()), stored["times"].tolist(), boxes, masks)
