"""A body's mask at one standard size."""

from __future__ import annotations

from functools import reduce

import cv2
import numpy as np

from edgegait.compute.arrays import Image, window
from edgegait.vision.boxes import Box, blobs

HEIGHT, WIDTH = 64, 44
SMALLEST_BODY_PX = 8


def body_in(mask: Image) -> Image:
    """The part of a mask that holds its large pieces and those close by, but no stray specks."""
    left, top, width, height = cv2.boundingRect(mask)
    mask = mask[top : top + height, left : left + width]
    if not height or len(pieces := blobs(mask)) == 1:
        return mask
    masses = {piece: cv2.countNonZero(mask[piece.pixels]) for piece in pieces}
    least = max(masses.values()) / 8  # a head beside a pair of legs is more
    bulk = reduce(Box.union, (piece for piece in pieces if masses[piece] >= least))
    reach = bulk.grown(bulk.height // 10, bulk.height // 10)
    return mask[reduce(Box.union, filter(reach.overlap, pieces)).pixels]


def normalise(mask: Image) -> Image | None:
    """Scale a 0/255 mask to the body's height and centre it on the column of median mass.

    Returns (HEIGHT, WIDTH) coverage from 0 to 255, or None if the mask holds no body.
    """
    left, top, width, height = cv2.boundingRect(mask)
    if height < SMALLEST_BODY_PX:
        return None
    body = mask[top : top + height, left : left + width]
    mass = cv2.reduce(body, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[0].cumsum()
    middle = int(mass.searchsorted(mass[-1] // 2))
    span = (height * WIDTH + HEIGHT // 2) // HEIGHT
    body = window(body, middle - span // 2, 0, span, height, cv2.BORDER_CONSTANT)
    return np.asarray(cv2.resize(body, (WIDTH, HEIGHT), interpolation=cv2.INTER_LINEAR_EXACT))
