"""Notices a track that is another's reflection in a pane of glass."""

from __future__ import annotations

from itertools import permutations

import cv2

from edgegait.tracking.track import Track
from edgegait.vision.background import Background
from edgegait.vision.detector import Detection

_FAINTER = 0.7
_LEAST_SPEED = 0.2  # body heights a second
_SAME_OUTLINE = 0.5  # intersection over union


def reflections(tracks: list[Track], background: Background) -> set[Track]:
    """Those that move the opposite way beside a track of the same outline and more contrast."""
    return {
        track
        for track, other in permutations(tracks, 2)
        if track.seen
        and other.seen
        and 5 * abs(track.box.bottom - other.box.bottom) < other.box.height
        and 3 * abs(track.box.top - other.box.top) < other.box.height
        and _move_oppositely(track.speed_across, other.speed_across)
        and _is_faint_mirror(track.seen, other.seen, background)
    }


def _move_oppositely(a: float, b: float) -> bool:
    return abs(a - b) > 2 * _LEAST_SPEED and 3 * abs(a + b) < abs(a - b)


def _is_faint_mirror(image: Detection, body: Detection, background: Background) -> bool:
    if background.contrast(image.box, image.mask) > _FAINTER * background.contrast(
        body.box, body.mask
    ):
        return False
    mirrored = cv2.resize(
        cv2.flip(image.mask, 1), body.mask.shape[::-1], interpolation=cv2.INTER_NEAREST
    )
    return cv2.countNonZero(mirrored & body.mask) > _SAME_OUTLINE * cv2.countNonZero(
        mirrored | body.mask
    )
