"""Checks frames, and brings them to the working size."""

from __future__ import annotations

import math
from numbers import Real

import cv2
import numpy as np

from edgegait.compute.arrays import Image, halved
from edgegait.errors import InputError

SMALLEST_SIDE, LARGEST_SIDE = 32, 8192
_WIDEST = 8  # times the height


def check_frame(frame: Image) -> Image:
    if not (
        isinstance(frame, np.ndarray)
        and frame.dtype == np.uint8
        and frame.ndim > 1
        and frame.shape[2:] in ((), (1,), (3,))
    ):
        raise InputError("a frame must be a uint8 array, grey or BGR")
    check_size(frame.shape[1], len(frame))
    return frame


def milliseconds(seconds: float) -> int:
    if not isinstance(seconds, (float, Real)) or not math.isfinite(seconds):
        raise InputError(f"a frame's time must be a finite number of seconds, not {seconds!r}")
    return round(seconds * 1000)


def check_size(width: int, height: int) -> None:
    short, long = (height, width) if height < width else (width, height)
    if short < SMALLEST_SIDE or long > LARGEST_SIDE or long > _WIDEST * short:
        raise InputError(
            f"a {width}x{height} frame is outside the limits: sides of {SMALLEST_SIDE} to"
            f" {LARGEST_SIDE} pixels, at most {_WIDEST} to 1"
        )


def working_size(width: int, height: int, working_height: int) -> tuple[int, int]:
    """The columns and rows of a working frame."""
    rows = min(height, working_height) // 4 * 4
    return (width * rows + height // 2) // height // 4 * 4, rows


def working_frame(frame: Image, working_height: int) -> Image:
    """A BGR frame of at most the working height, with sides that are multiples of four."""
    height, width = frame.shape[:2]
    columns, rows = working_size(width, height, working_height)
    if height >= 2 * rows:  # Averaging four samples per pixel reduces noise at a fixed cost.
        if frame.shape[:2] != (2 * rows, 2 * columns):
            frame = cv2.resize(
                frame, (2 * columns, 2 * rows), interpolation=cv2.INTER_NEAREST_EXACT
            )
        frame = halved(frame)
    elif (rows, columns) != (height, width):
        frame = cv2.resize(frame, (columns, rows), interpolation=cv2.INTER_LINEAR_EXACT)
    return frame if frame.shape[2:] == (3,) else cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR)
