"""How a stored picture becomes an upright one with square pixels, and at what size."""

from __future__ import annotations

from typing import NamedTuple

import cv2

from edgegait.compute.arrays import Image
from edgegait.config import Settings
from edgegait.vision.frames import check_size

Size = tuple[int, int]  # width and height
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
_LARGEST_DETAIL_PX = 2048 * 1536


class Geometry(NamedTuple):
    """The picture is stretched, then turned clockwise, and then mirrored."""

    pixel_aspect: float = 1  # a pixel's width over its height
    rotation: int = 0
    mirror: bool = False

    def then(self, settings: Settings) -> Geometry:
        """A video's own tags, followed by the settings."""
        turn = -settings.rotation if self.mirror else settings.rotation
        return Geometry(
            settings.pixel_aspect or self.pixel_aspect,
            (self.rotation + turn) % 360,
            self.mirror != settings.mirror,
        )

    def turned(self, size: Size) -> Size:
        return size[::-1] if self.rotation % 180 else size

    def full_size(self, width: int, height: int) -> Size:
        """The upright size of a stored picture. One past the limits is refused."""
        size = round(width * self.pixel_aspect), height
        check_size(*size)
        return self.turned(size)

    def upright(self, picture: Image) -> Image:
        if self.rotation:
            picture = cv2.rotate(picture, _TURNS[self.rotation])
        return cv2.flip(picture, 1) if self.mirror else picture


def shrunk(size: Size, zoom: float) -> Size:
    """Never larger, and in multiples of four, as cameras prefer."""
    width, height = (min(round(side * zoom / 4) * 4, side) for side in size)
    return width, height


def small_size(size: Size, settings: Settings) -> Size:
    """The size to ask of a camera whose frames, once upright, should have the working height."""
    return shrunk(size, settings.working_height / Geometry().then(settings).turned(size)[1])


def detail_size(full_size: Size, frame: Image) -> Size:
    """The size at which faces are searched for. It has the working frame's proportions."""
    width, height = full_size
    shape = frame.shape[1] / len(frame)
    if abs(width / height / shape - 1) > 0.02:  # a camera's two streams may differ
        width = round(height * shape)
    while width * height > _LARGEST_DETAIL_PX:
        width, height = width // 2, height // 2
    return width, height
