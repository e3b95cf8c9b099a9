"""Whether decoding on demand loses anybody: python -m benchmarks.encodings DATA [PAUSE_S]

The Video protocol's clips are encoded again as cameras send them, and each is played twice: through
the feed, and with every frame decoded. With PAUSE_S, the empty scene between a clip's two passes is
shown for that long and up to 2 s more before each, so that walkers come while the gate is shut.
"""

import csv
import sys
from collections import Counter, defaultdict
from itertools import cycle, islice, product
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np

from edgegait.capture.feed import Feed
from edgegait.capture.sources import open_source
from edgegait.lab.datasets import FPS
from edgegait.lab.evaluation.figures import Bench
from edgegait.lab.evaluation.site import door_with, play, takes_of

RATES = {"variable": "crf=23", "constant": "bitrate=150:vbv-maxrate=150:vbv-bufsize=75:nal-hrd=cbr"}
KEY_INTERVALS_S = (1, 2, 4, 10)
COMPARED = ("visits", "named", "wrong")


def with_pauses(clip, spans, pause_s):
    """The clip's frames, and the first and last frame of each pass among them."""
    frames = [frame for frame, _ in open_source(str(clip)).frames()]
    (start, left), (back, end) = spans
    middle, reach = (left + back) // 2, (back - left) // 4
    if not pause_s or reach < 2:
        return frames, spans
    empty = frames[middle : middle + reach] + frames[middle + reach : middle : -1]
    extra_s = np.random.default_rng(end).uniform(0, 2, 2)
    first, second = (round((pause_s + s) * FPS) for s in extra_s)
    before, between = (list(islice(cycle(empty), count)) for count in (first, second))
    moved = [(start + first, left + first), (back + first + second, end + first + second)]
    return before + frames[:middle] + between + frames[middle:], moved


def encode(frames, path, rate, interval_s):
    options = {
        "preset": "veryfast",
        "x264-params": f"{rate}:keyint={interval_s * FPS}:scenecut=0:bframes=0:threads=1",
    }
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", FPS, options)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "bgr24")))
        file.mux(stream.encode())


def overlap(visit, start_s, end_s):
    return min(visit.end_s, end_s) - max(visit.start_s, start_s)


def names_by_pass(visits, spans):
    """A visit belongs to the pass that it overlaps most."""
    passes = [set() for _ in spans]
    for visit in visits:
        shared = [overlap(visit, first / FPS, last / FPS) for first, last in spans]
        if visit.person and max(shared) > 0:
            passes[np.argmax(shared)].add(visit.person)
    return passes


def timed(feed, tally):
    """Counts the seconds that were played, and those that were never decoded."""
    before = 0
    for taken in feed:
        gap, before = taken[1] - before, taken[1]
        tally.update(played=gap, skipped=gap * (gap > 0.5))
        yield taken


def compare(bench, gallery, probes):
    """Enrols every other person, and then the rest. A visit is lost if none of ours overlaps it."""
    tally = Counter()
    for half in list(gallery)[::2], list(gallery)[1::2]:
        people = {name: gallery[name] for name in half}
        with door_with(bench, people) as whole, door_with(bench, people) as gated:
            for name, path, spans in probes:
                source = open_source(str(path))
                fed = timed(Feed(source, gated.settings, viewer=gated), tally)
                plays = play(whole, source.frames()), play(gated, fed)
                every, ours = ([m for m in messages if m.phase == "ended"] for messages in plays)
                lost = [
                    v for v in every if not any(overlap(v, o.start_s, o.end_s) > 0 for o in ours)
                ]
                for visit in lost:
                    print(f"lost in {path.stem}: {visit}", file=sys.stderr)
                tally.update(lost=len(lost), enrolled=len(spans) * (name in half))
                for way, visits in ("every", every), ("ours", ours):
                    tally[way, "visits"] += len(visits)
                    for names in names_by_pass(visits, spans):
                        tally[way, "named"] += name in half and names == {name}
                        tally[way, "wrong"] += bool(names - {name})
    return tally


def main(data, pause_s=0):
    bench, folder = Bench(public=Path(data)), Path(data) / "kth"
    spans, gallery = defaultdict(list), defaultdict(list)
    with (folder / "passes.csv").open() as file:
        for row in csv.DictReader(file):
            span = int(row["first_frame"]), int(row["last_frame"])
            spans[row["person"], folder / row["clip"]].append(span)
    for name, clip in sorted(key for key in spans if key[1].stem.endswith("a")):
        gallery[name] += [take.walk for take in takes_of(bench, open_source(str(clip)).frames())]
    print("Pairs of figures are with everything decoded, and through the feed.")
    for (mode, rate), interval_s in product(RATES.items(), KEY_INTERVALS_S):
        with TemporaryDirectory() as scratch:
            probes = []
            for name, clip in (key for key in spans if key[1].stem.endswith("b")):
                frames, moved = with_pauses(clip, spans[name, clip], float(pause_s))
                encode(frames, path := Path(scratch, f"{clip.stem}.mkv"), rate, interval_s)
                probes.append((name, path, moved))
            tally = compare(bench, gallery, probes)
        pairs = (f"{k} {tally['every', k]} and {tally['ours', k]}" for k in COMPARED)
        print(
            f"{mode}, {interval_s} s: {tally['skipped'] / tally['played']:.0%} skipped,"
            f" {tally['lost']} lost, {tally['enrolled']} enrolled passes; {', '.join(pairs)}",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
