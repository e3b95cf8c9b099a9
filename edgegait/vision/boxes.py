"""Rectangles of whole pixels."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from operator import sub
from statistics import median
from typing import NamedTuple

import cv2

from edgegait.compute.arrays import Image


class Box(NamedTuple):
    left: int
    top: int
    right: int  # one past the last column
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def pixels(self) -> tuple[slice, slice]:
        """An index that cuts the box out of an image."""
        left, top, right, bottom = self if min(self) >= 0 else (max(side, 0) for side in self)
        return slice(top, bottom), slice(left, right)

    def overlap(self, other: Box) -> int:
        (left, top, right, bottom), (start, upper, end, lower) = self, other
        # This runs many times a frame, and conditions are faster than min and max.
        across = (right if right < end else end) - (left if left > start else start)
        down = (bottom if bottom < lower else lower) - (top if top > upper else upper)
        return across * down if across > 0 and down > 0 else 0

    def union(self, other: Box) -> Box:
        return Box(
            min(self.left, other.left),
            min(self.top, other.top),
            max(self.right, other.right),
            max(self.bottom, other.bottom),
        )

    def grown(self, across: int, down: int) -> Box:
        return Box(self.left - across, self.top - down, self.right + across, self.bottom + down)

    def moved(self, across: int, down: int) -> Box:
        return Box(self.left + across, self.top + down, self.right + across, self.bottom + down)


def distance(a: tuple[int, ...], b: tuple[int, ...]) -> int:
    """The sum of absolute differences, of two boxes' sides or two sets of colours."""
    return sum(map(abs, map(sub, a, b)))


def median_sides(boxes: Iterable[Box]) -> list[float]:
    return list(map(median, zip(*boxes, strict=True)))


def blobs(mask: Image, scale: int = 1) -> list[Box]:
    """A box around each connected part of a mask."""
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    rectangles = map(cv2.boundingRect, outlines)
    return [
        Box(x * scale, y * scale, (x + w) * scale, (y + h) * scale) for x, y, w, h in rectangles
    ]


def merged(boxes: Iterable[Box], belong_together: Callable[[Box, Box], object]) -> list[Box]:
    done: list[Box] = []
    for box in boxes:
        while partner := next((other for other in done if belong_together(box, other)), None):
            done.remove(partner)
            box = box.union(partner)
        done.append(box)
    return done
