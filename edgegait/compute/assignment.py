"""Assigns detections to tracks, for bodies and for faces."""

from __future__ import annotations

from collections.abc import Iterable


def greedy_assignment(candidates: Iterable[tuple[float, int, int]]) -> dict[int, int]:
    """Takes (cost, detection, track) indices, and gives each matched detection's track.

    The cheapest pair is matched first, and no detection or track is matched twice.
    """
    tracks: dict[int, int] = {}
    for _, detection, track in sorted(candidates):
        if detection not in tracks and track not in tracks.values():
            tracks[detection] = track
    return tracks
