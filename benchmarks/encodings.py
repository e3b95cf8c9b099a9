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
        stream.height, stream.width = frames[0].shape[:2]
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "bgr24")))
        file.mux(stream.encode())


def visits_by_pass(messages, spans):
    """A visit belongs to the pass that it overlaps most."""
    passes = [[] for _ in spans]
    for visit in (message for message in messages if message.phase == "ended"):
        shared = [min(visit.end_s, b / FPS) - max(visit.start_s, a / FPS) for a, b in spans]
        if max(shared) > 0:
            passes[np.argmax(shared)].append(visit)
    return passes


def compare(bench, gallery, probes):
    """Enrols every other person, and then the rest."""
    tally = Counter()
    for half in list(gallery)[::2], list(gallery)[1::2]:
        people = {name: gallery[name] for name in half}
        with door_with(bench, people) as whole, door_with(bench, people) as gated:
            for name, path, spans in probes:
                source = open_source(str(path))
                fed = Feed(source, gated.settings, viewer=gated)
                plays = play(whole, source.frames()), play(gated, fed)
                for every, ours in zip(*(visits_by_pass(m, spans) for m in plays), strict=True):
                    tally.update(passes=1, enrolled=name in half, lost=bool(every and not ours))
                    for mode, visits in ("every", every), ("ours", ours):
                        names = {visit.person for visit in visits if visit.person}
                        tally[mode, "named"] += name in half and names == {name}
                        tally[mode, "wrong"] += bool(names - {name})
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
    print("bit rate, key frames: passes with a visit lost; named, all decoded and ours; wrong")
    for (mode, rate), interval_s in product(RATES.items(), KEY_INTERVALS_S):
        with TemporaryDirectory() as scratch:
            probes = []
            for name, clip in (key for key in spans if key[1].stem.endswith("b")):
                frames, moved = with_pauses(clip, spans[name, clip], float(pause_s))
                encode(frames, path := Path(scratch, f"{clip.stem}.mkv"), rate, interval_s)
                probes.append((name, path, moved))
            tally = compare(bench, gallery, probes)
        every, ours = (tally[way, "named"] / tally["enrolled"] for way in ("every", "ours"))
        print(
            f"{mode}, {interval_s} s: {tally['lost']} of {tally['passes']}; {every:.1%} and"
            f" {ours:.1%} of {tally['enrolled']}; {tally['every', 'wrong']} and"
            f" {tally['ours', 'wrong']}",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
