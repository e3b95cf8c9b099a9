"""Training crops for the person test: people and things, whole or cut off, with their masks."""

from __future__ import annotations

from functools import reduce

import cv2
import numpy as np

from edgegait.compute.arrays import Floats, Image
from edgegait.lab.training.figures import Figure, figure
from edgegait.lab.training.nuisances import dapple, lamp, spoil, threads
from edgegait.lab.training.painter import SIZE, Painter
from edgegait.synthetic import household
from edgegait.synthetic.scene import triple
from edgegait.vision.boxes import Box, blobs
from edgegait.vision.person import Kind, features
from edgegait.vision.refiner import Refiner

_RENDERED = 500  # the number of figures of each shape other than the plain walker
_COMPANY = (household.with_pram, household.in_wheelchair, household.hand_in_hand)
_KINDS = [Kind.WALKER] * 9 + [Kind.ENCUMBERED] * 3 + [Kind.THING] * 8


class PersonData:
    def __init__(self, painter: Painter) -> None:
        self._painter, self._rng, self._refiner = painter, painter.rng, Refiner()

    def sample(self) -> tuple[Image, Kind]:
        kind = _KINDS[self._rng.integers(len(_KINDS))]
        while (found := self._attempt(kind)) is None:
            continue
        return found, kind

    def _attempt(self, kind: Kind) -> Image | None:
        painter, rng, scene = self._painter, self._rng, self._painter.backdrop()
        seen, behind = scene.copy(), scene.copy()
        cover = self._thing(seen, behind) if kind is Kind.THING else self._people(seen, kind)
        if kind is not Kind.THING:
            spoil(painter, seen, behind, scene, cover)
        view = self._view(cover, kind)
        frame, background = (picture[view.pixels] for picture in painter.photograph(seen, behind))
        cover = cover[view.pixels]
        if rng.random() < 0.35:  # a ragged outline, such as a plain subtractor gives
            ragged = cover * (1 + painter.texture(2, 4)[view.pixels] * rng.uniform(0, 0.45))
            mask = (ragged > rng.uniform(0.3, 0.7)) * np.uint8(255)
        else:
            mask = np.zeros(cover.shape, np.uint8)
            left, top, width, height = cv2.boundingRect((cover > 0.3).astype(np.uint8))
            region = Box(left, top, left + width, top + height) if height > 8 else Box(8, 8, 56, 72)
            covered, outline = self._refiner.outline(frame, background, region)
            mask[covered.pixels] = outline
        pieces = [piece for piece in blobs(mask) if piece.area > 12]
        if not pieces:
            return None
        box = max(pieces, key=lambda piece: piece.area)
        if kind is not Kind.THING:
            box = reduce(Box.union, (p for p in pieces if (cover[p.pixels] > 0.5).any()), box)
        is_whole = (
            kind is Kind.THING
            or (cover[box.pixels] * (mask[box.pixels] > 0)).sum() > 0.55 * cover.sum() > 20
        )
        return (
            features(frame, background, box, mask[box.pixels])
            if box.height >= 14 and is_whole
            else None
        )

    def _view(self, cover: Floats, kind: Kind) -> Box:
        """A view whose edge often cuts through the subject, most often from below."""
        rng, (left, top, width, height) = (
            self._rng,
            cv2.boundingRect((cover > 0.3).astype(np.uint8)),
        )
        view, edge = Box(0, 0, *SIZE), rng.random()
        if height < 24 or width < 8 or kind is Kind.ENCUMBERED:
            return view
        if edge < 0.25:
            return view._replace(bottom=top + int(height * rng.uniform(0.4, 1)))
        if edge < 0.32:
            return view._replace(top=top + int(height * rng.uniform(0, 0.45)))
        return view._replace(left=left + int(width * rng.uniform(0, 0.45))) if edge < 0.42 else view

    def _people(self, seen: Floats, kind: Kind) -> Floats:
        rng, painter = self._rng, self._painter
        if kind is Kind.WALKER:
            is_near = rng.random() < 0.2  # Only the upper body fits in the crop.
            scene, size = seen.copy(), rng.uniform(100, 190) if is_near else rng.uniform(50, 70)
            cover = self._draw(seen, painter.any_figure(), size, 0, (size - 64) / 2 * is_near)
            if rng.random() < 0.1:  # A hedge or a wall hides the legs.
                hidden = slice(rng.integers(46, 70), None)
                seen[hidden], cover[hidden] = scene[hidden], 0
            return cover
        if rng.random() < 0.6:
            shape = _COMPANY[rng.integers(len(_COMPANY))]
            return self._draw(
                seen, figure(int(rng.integers(_RENDERED)), shape), rng.uniform(46, 62)
            )
        places = (rng.uniform(4, 11) * np.array([-1, 1, 0]))[: rng.integers(2, 4)]
        covers = [
            self._draw(seen, painter.any_figure(), rng.uniform(50, 66), x, rng.normal(0, 3))
            for x in places
        ]
        return np.asarray(np.max(covers, axis=0))

    def _thing(self, seen: Floats, behind: Floats) -> Floats:
        rng, painter, sort = self._rng, self._painter, self._rng.random()
        if sort < 0.3:
            shape = household.dog if rng.random() < 0.4 else household.car
            return self._draw(
                seen, figure(int(rng.integers(_RENDERED)), shape), rng.uniform(45, 62)
            )
        if sort < 0.4:  # the ghost of someone who was in the background
            return 0 * self._draw(behind, painter.any_figure(), rng.uniform(50, 70))
        if sort < 0.47:
            return np.asarray(lamp(painter, seen) > rng.uniform(0.3, 0.7), np.float32)
        if sort < 0.6:
            before = seen - behind
            (dapple if rng.random() < 0.5 else threads)(painter, seen, behind)
            change = np.abs(seen - behind - before).mean(axis=2)
            return np.asarray(change > rng.uniform(6, 25), np.float32)
        cover = self._polygon() if sort < 0.82 else self._leaves()
        if rng.random() < 0.5:  # Real cars, doors and plants have parts and texture.
            surface = painter.backdrop() * rng.uniform(0.3, 1.2)
        else:
            surface = triple(1 + painter.texture(2, 6) * rng.uniform(0, 0.35)) * (
                240 * rng.random() ** 1.5 + rng.normal(10, 12, 3)
            ).astype(np.float32)
        target = behind if rng.random() < 0.15 else seen
        target += triple(cover) * (surface - target)
        return cover

    def _polygon(self) -> Floats:
        """A box, a bin, a panel, a vehicle or a sheet in the wind."""
        rng, corners = self._rng, self._rng.choice([4, 4, 4, 5, 6, 8, 12])
        angles = (
            (np.arange(corners) + 0.5 + rng.normal(0, 0.13, corners) * rng.random())
            * 2
            * np.pi
            / corners
        )
        radii = np.array([rng.uniform(5, 36), rng.uniform(20, 44)]) * (
            1 + rng.normal(0, 0.12, (corners, 1)) * rng.random()
        )
        points = np.array(SIZE) / 2 + np.column_stack([np.cos(angles), np.sin(angles)]) * radii
        cover = cv2.fillPoly(np.zeros(SIZE[::-1], np.float32), [points.astype(np.int32)], 1)
        rows, columns = np.indices(SIZE[::-1], np.float32)
        flap = self._painter.texture(5, 6) * np.float32(rng.uniform(0, 4) * (rng.random() < 0.4))
        return cv2.remap(cover, columns + flap, rows, cv2.INTER_LINEAR)

    def _leaves(self) -> Floats:
        rows, columns = np.indices(SIZE[::-1], np.float32)
        middle = ((columns - 32) / self._rng.uniform(8, 40)) ** 2 + ((rows - 40) / 32) ** 2
        clumps = self._painter.texture(3, 6) * self._rng.uniform(0.25, 1.2) + 1 - middle
        return np.asarray((4 * clumps).clip(0, 1), np.float32)

    def _draw(
        self, picture: Floats, drawn: Figure, size: float, aside: float = 0, down: float = 0
    ) -> Floats:
        """Draw a figure whose longer side is `size` pixels."""
        rng, longest = self._rng, max(*cv2.boundingRect(drawn.materials)[2:], 1)
        turn = cv2.getRotationMatrix2D(
            (0, 0), rng.normal(0, 11 if rng.random() < 0.25 else 3), 2 * size / longest
        )
        linear = turn[:, :2] * [[rng.choice([-1, 1]) * rng.uniform(0.62, 1.35)], [1]]
        placing = np.column_stack(
            [linear, np.array(SIZE) + 2 * np.array([aside, down]) - linear @ drawn.centre]
        )
        return self._painter.draw(
            picture, picture.copy(), drawn, int(rng.integers(1 << 30)), 0, placing=placing
        )
