"""Assigns detections to tracks, for bodies and for faces."""

from __future__ import annotations

from collections.abc import Iterable


def greedy_assignment(candidates: Iterable[tuple[float, int, int]]) -> dict[int, int]:
    """Map each matched detection to its track, given (cost, detection, track) candidates.

    The cheapest pair is matched first, and no detection or track is matched twice.
    """
    tracks: dict[int, int] = {}
    for _, detection, track in sorted(candidates):
        if detection not in tracks and track not in tracks.values():
            tracks[detection] = track
    return tracks
