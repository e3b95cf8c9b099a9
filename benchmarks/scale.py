"""How costs grow with the frame, the crowd and the roster: python -m benchmarks.scale."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from edgegait import GaitModel, Pipeline
from edgegait.compute.arrays import unit
from edgegait.config import Settings
from edgegait.gait.embedding import PACKED
from edgegait.gait.walk import Walk
from edgegait.people.enrolment import read_clip
from edgegait.recognition.walks import embeddings_key
from edgegait.roster.store import Roster
from edgegait.synthetic.camera import Camera
from edgegait.synthetic.doorway import DOORWAY, approach
from edgegait.synthetic.scene import Scene
from edgegait.vision.frames import working_frame

FPS, WALKS_EACH = 25, 10


def least_ms(work, repeats=5):
    spent = []
    for _ in range(repeats):
        start = time.thread_time()
        work()
        spent.append(time.thread_time() - start)
    return 1000 * min(spent)


def play(pipeline, frames):
    return [visit for frame in frames for visit in pipeline.process(*frame)] + pipeline.finish()


def sizes(pipeline):
    small = list(DOORWAY.film([approach(7, 0)], FPS))
    large = [(cv2.resize(frame, (1440, 1080)), seconds) for frame, seconds in small]
    shrunk = [(working_frame(frame, 240), seconds) for frame, seconds in large]
    for name, frames in (
        ("320x240", small),
        ("1440x1080", large),
        ("1440x1080, resize aside", shrunk),
    ):
        print(
            f"{name}: {least_ms(lambda f=frames: play(pipeline, f)) / len(frames):.3f} ms a frame"
        )


def crowds(pipeline):
    scene = Scene(Camera(2.2, 16, 45, (640, 240)))
    for count in 1, 2, 4, 8:
        lanes = (np.arange(count) - (count - 1) / 2) * 1.1
        walks = [replace(approach(7, 0), start=(1.5 * x, 7.5), end=(x, 5)) for x in lanes]
        frames = list(scene.film(walks, FPS))
        ms = least_ms(lambda f=frames: play(pipeline, f)) / len(frames)
        print(
            f"{count} in view: {ms:.3f} ms a frame, {len({v.id for v in play(pipeline, frames)})}"
            " visits"
        )


def fill(folder, people, walk, *, vectors):
    """Every walk has the same masks, and a random vector or none."""
    rng, model = np.random.default_rng(0), GaitModel.load()
    with closing(Roster(folder)) as roster, roster.database.transaction():
        for person in range(people):
            walks = [
                replace(walk, masks=(b"" if vectors else walk.masks) + bytes([n]))
                for n in range(WALKS_EACH)
            ]
            roster.enrol(str(person), ["identity"], walks)
        if vectors:
            made = np.repeat(
                model.embedding(Walk.unpack(walk.masks)).astype(PACKED), people * WALKS_EACH
            )
            made["vector"] = unit(rng.normal(size=made["vector"].shape))
            roster.keep_vectors(
                embeddings_key(model), {n: row.tobytes() for n, row in enumerate(made, 1)}
            )


def rosters(walk):
    for people in 1, 1000, 10_000:
        with TemporaryDirectory() as folder:
            fill(Path(folder), people, walk, vectors=True)
            opening = least_ms(lambda: Pipeline.open(folder).close(), 3)
            with closing(Pipeline.open(folder)) as pipeline:
                recogniser = pipeline.recogniser
                steps = recogniser.probe(Walk.unpack(walk.masks))
                deciding = least_ms(lambda p=recogniser, s=steps: p.verdict(p.weigh(s)), 30)
        print(f"{people} enrolled: opening {opening:.0f} ms, a decision {deciding:.2f} ms")


def recomputing(walk, people):
    frames = list(DOORWAY.film([approach(7, 0)], FPS))
    with TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
        fill(Path(folder), people, walk, vectors=False)
        began, cpu, visits = time.monotonic(), time.process_time() - time.thread_time(), 0
        with closing(Pipeline.at(Path(folder), Settings(), pool)) as pipeline:
            ready = time.monotonic() - began
            while any(
                row[2] is None
                for row in pipeline.recogniser.roster.vectors(
                    embeddings_key(pipeline.recogniser.model)
                )
            ):
                visits += bool(play(pipeline, frames))
                time.sleep(3)
        cpu = time.process_time() - time.thread_time() - cpu
    print(
        f"A new model for {people}: ready in {ready:.2f} s, {cpu:.0f} s of CPU, {visits} visits"
        " meanwhile"
    )


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with TemporaryDirectory() as empty, closing(Pipeline.open(empty)) as door:
        sizes(door)
        crowds(door)
        (take,) = read_clip(
            "", DOORWAY.film([approach(7, 0)], FPS), Settings(), door.recogniser.model
        ).takes
    rosters(take.walk)
    recomputing(take.walk, int(sys.argv[1]) if sys.argv[1:] else 1000)
