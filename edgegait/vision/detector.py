"""Finds the bodies in a frame. Background subtraction proposes regions for the refiner to mask."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from edgegait.compute.arrays import Image
from edgegait.vision.background import Background
from edgegait.vision.boxes import Box, blobs, merged
from edgegait.vision.person import Kind, PersonTest
from edgegait.vision.refiner import Refiner
from edgegait.vision.subtractors import Subtractor
from edgegait.vision.zones import Zones

MOST_BODIES = 12
DARKEST = 30  # the grey level below which outlines cannot be trusted
_WIDEST = 3  # A region that is wider than this many times its height is a shadow or a car.
_SMALLEST_PX = 20
_SMALLEST_SHARE = 12  # A body is at least the frame's height divided by this.


@dataclass(frozen=True)
class Detection:
    box: Box
    mask: Image  # 0/255, the size of the box
    colours: tuple[int, ...]  # mean B, G and R of the trunk and of the legs
    kind: Kind
    light: int  # grey level of the body or of what is behind it, whichever is brighter

    @property
    def is_person(self) -> bool:
        return self.kind is not Kind.THING

    @property
    def alone(self) -> bool:
        return self.kind is Kind.WALKER

    def mask_in(self, view: Box) -> Image:
        """The mask at the size of the whole frame."""
        shift = np.array([[1, 0, self.box.left], [0, 1, self.box.top]], float)
        return cv2.warpAffine(self.mask, shift, (view.width, view.height), flags=cv2.INTER_NEAREST)


class BodyDetector:
    def __init__(
        self,
        refiner: Refiner | Subtractor,
        person_test: PersonTest,
        zones: Zones,
        background: Background,
    ) -> None:
        self.background, frame = background, background.image
        self._refiner, self._person_test, self._zones = refiner, person_test, zones
        self._view = Box(0, 0, frame.shape[1], len(frame))
        self._smallest = max(len(frame) // _SMALLEST_SHARE, _SMALLEST_PX)

    def detect(
        self, frame: Image, changes: list[Box], expected: list[Box], walkers: list[Box]
    ) -> list[Detection]:
        """Detect the bodies in the changed regions.

        `expected` holds the tracker's predictions, and `walkers` the boxes in which someone was
        recently seen alone.
        """
        if isinstance(self._refiner, Subtractor):
            self._refiner.see(frame)
        regions = self._regions(changes, expected)
        found: list[Detection] = []
        for region in sorted(regions, key=lambda box: -box.height)[:MOST_BODIES]:
            covered, mask = self._refiner.outline(frame, self.background.image, region)
            pieces = [box for box in blobs(mask) if 400 * box.area > region.height**2]
            for piece in merged(pieces, _one_body):
                box = piece.moved(covered.left, covered.top)
                # A region's margin may show part of a neighbour, who has a region of their own.
                own = box.overlap(region)
                is_own = own and all(own >= box.overlap(other) for other in regions)
                if (
                    is_own
                    and box.height >= self._smallest
                    and self._zones.hold(box)
                    and self._stands_out(box, mask[piece.pixels])
                ):
                    found.append(self._detection(frame, box, mask[piece.pixels], walkers))
        return found[:MOST_BODIES]

    def _stands_out(self, box: Box, mask: Image) -> bool:
        return 7 * self.background.changed_area(box) > cv2.countNonZero(mask)

    def _detection(self, frame: Image, box: Box, mask: Image, walkers: list[Box]) -> Detection:
        pixels, height = frame[box.pixels], box.height
        bands = slice(height // 6, height // 2), slice(height // 2, height * 7 // 8)
        colours = tuple(
            round(level) for rows in bands for level in cv2.mean(pixels[rows], mask[rows])[:3]
        )
        light = sum(colours) // 6
        if light < DARKEST:
            light = max(light, self.background.brightness(box))
        is_same = any(
            2 * w.overlap(box) > box.area and 8 * abs(w.height - height) < height for w in walkers
        )
        kind = (
            Kind.WALKER
            if is_same
            else self._person_test.kind(frame, self.background.image, box, mask)
        )
        return Detection(box, mask, colours, kind, light)

    def _is_entering(self, box: Box) -> bool:
        """Whether the box is a sliver of a body at the side of the view, too small to mask."""
        return (box.left == 0 or box.right >= self._view.right) and 5 * box.width < 2 * box.height

    def _regions(self, changes: list[Box], expected: list[Box]) -> list[Box]:
        """Regions about one body high. Tracked bodies set the scale, as change includes shadows."""
        changes = sorted(changes, key=lambda box: -box.area)[: 3 * MOST_BODIES]
        known = [box for box in expected if any(map(box.overlap, changes))]
        new = [change for change in changes if not any(change.overlap(box) for box in known)]
        regions = []
        new = [box for box in merged(new, _one_body) if not self._is_entering(box)]
        for body in known:
            region = body
            for change in changes:
                if change.overlap(body) and not any(change.overlap(b) for b in known if b != body):
                    above_ground = change._replace(bottom=body.bottom - body.height // 4)
                    left, right = self.background.changed_columns(above_ground)
                    if right > left:
                        region = region.union(Box(left, change.top, right, body.bottom))
            # Swaying shade or a spider's web can merge with a body, and must not set its scale.
            is_swamped = 2 * region.height > 3 * body.height and self.background.is_restless
            regions.append(body.grown(body.height // 8, 0) if is_swamped else region)
        regions = merged(regions + new, Box.overlap)
        return [
            box
            for box in regions
            if 5 * box.height >= 4 * self._smallest
            and box.width < _WIDEST * box.height
            and self._zones.hold(box)
        ]


def _one_body(a: Box, b: Box) -> bool:
    """Whether two pieces are one body: one above the other, or a hand or foot beside a body."""
    whole = a.union(b)
    gap = whole.height - a.height - b.height
    shared = a.width + b.width - whole.width
    small, large = sorted((a.height, b.height))
    stacked = 2 * shared > min(a.width, b.width) and 5 * gap < 2 * whole.height
    limb = 3 * small < large and 12 * gap < large and -12 * shared < large
    return stacked or limb
