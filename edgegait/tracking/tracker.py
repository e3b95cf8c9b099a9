"""Follows bodies from frame to frame by motion and colour, and through crossings."""

from __future__ import annotations

from edgegait.compute.assignment import greedy_assignment
from edgegait.tracking.appearance import Appearance
from edgegait.tracking.track import Track
from edgegait.vision.boxes import Box, distance
from edgegait.vision.detector import Detection

_PATIENCE_MS = 1200
_PATIENCE_AT_EDGE_MS = 300
_LONGEST_HIDDEN_MS = 6000
_PERSON_TEST_EVERY = 8  # frames


class Tracker:
    def __init__(self, view: Box) -> None:
        self.tracks: list[Track] = []
        self._inside = view.grown(-2, -2)
        self._count = self._frames = 0

    def expected(self, ms: int) -> list[Box]:
        """Where the tracks that have looked like a person should be now."""
        return [track.predict(ms) for track in self.tracks if track.person_ms]

    def plain_walkers(self) -> list[Box]:
        """The lone walkers who need no person test in the next frame."""
        if (self._frames + 1) % _PERSON_TEST_EVERY == 0:
            return []
        return [t.box for t in self.tracks if t.is_plain_walker and t.seen and t.seen.alone]

    def protected(self, ms: int) -> list[Box]:
        """The areas that the background must not absorb."""
        boxes = (track.box for track in self.tracks if track.is_lively(ms))
        return [box.grown(box.height // 8, box.height // 16) for box in boxes]

    def update(self, detections: list[Detection], ms: int) -> list[Track]:
        """Take one frame's detections, and return the tracks that have ended."""
        self._frames += 1
        predicted = {track: track.predict(ms) for track in self.tracks}
        for track in self.tracks:
            track.miss()
        owners = self._match(predicted, detections)
        spare = [track for track in self.tracks if track not in owners.values()]
        for index, detection in enumerate(detections):
            owner, box = owners.get(index), detection.box
            behind = [
                t
                for t in spare
                if self._may_hide(t, ms) and 2 * predicted[t].overlap(box) > predicted[t].area
            ]
            if owner and behind and self._may_hide(owner, ms):
                for track in (owner, *behind):
                    track.hide_in(box, ms)
            elif owner := owner or next(iter(behind), None):
                owner.observe(detection, ms, self._inside)
            else:
                self._begin(detection, ms)
            spare = [track for track in spare if track.last_ms != ms]
        ended = [track for track in spare if ms - track.last_ms > self._patience(track)]
        for track in self.tracks:
            if track.appearance.is_someone_else and track.seen:
                ended.append(track)
                self._begin(track.seen, ms).succeed(track, ms)
        self.tracks = [track for track in self.tracks if track not in ended]
        return ended

    def _begin(self, detection: Detection, ms: int) -> Track:
        self._count += 1
        track = Track(self._count, detection.box, Appearance(detection.colours), ms, detection)
        self.tracks.append(track)
        return track

    @staticmethod
    def _may_hide(track: Track, ms: int) -> bool:
        """A scrap of a body that was briefly apart is no second person."""
        last_alone = track.path[-1][0]
        return track.is_person and ms - last_alone < min(4 * track.person_ms, _LONGEST_HIDDEN_MS)

    def _patience(self, track: Track) -> int:
        leaving = track.box.overlap(self._inside) < track.box.area
        return _PATIENCE_MS if track.is_person and not leaving else _PATIENCE_AT_EDGE_MS

    @staticmethod
    def _match(predicted: dict[Track, Box], detections: list[Detection]) -> dict[int, Track]:
        """Pair tracks with detections, the cheapest pair first."""
        pairs, tracks = [], list(predicted)
        for place, (track, box) in enumerate(predicted.items()):
            # Someone who has stopped is not where they were expected, but where they were.
            reach = box.union(track.box).grown(box.height // 3, 0)
            for index, detection in enumerate(detections):
                if reach.overlap(detection.box):
                    apart = distance(box, detection.box)
                    unlike = distance(track.appearance.colours, detection.colours)
                    cost = 100 * apart // max(box.height, detection.box.height) + unlike // 3
                    pairs.append((cost + 40 * (not track.is_person), index, place))
        return {index: tracks[place] for index, place in greedy_assignment(pairs).items()}
