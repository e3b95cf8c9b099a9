"""CPU time of Pipeline.process beside the reference pipeline, on one thread, decoding left out.

python benchmarks/speed.py SHARED, where SHARED holds tools/reference_pipeline.py and data/.
"""

import os
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.dont_write_bytecode = True
SHARED = Path(sys.argv[1])
sys.path.append(str(SHARED / "tools"))

import cv2  # noqa: E402
import numpy as np  # noqa: E402
from reference_pipeline import Reference  # noqa: E402

from edgegait import Pipeline  # noqa: E402
from edgegait.capture.sources import open_source  # noqa: E402
from edgegait.cli.main import main  # noqa: E402

REPEATS = 3  # each frame counts with its median
SCENES = {
    "casia-b-video walks": "casia-b-video/*-0?-090.avi",
    "casia-b-video empty room": "casia-b-video/*bkgrd*",
    "CDnet pedestrian": "cdnet/pedestrian.mp4",
    "KTH, person 5": "kth/person05*",
    "PETS 2009 crowd": "pets09/*.mp4",
}


def cpu_ms(pipeline: Pipeline, clip: Path) -> tuple[list[float], list[float]]:
    """For each frame, ours and the reference's."""
    frames, reference = list(open_source(str(clip)).frames()), Reference()
    ours, theirs = [time.thread_time()], []
    for frame, seconds in frames:
        pipeline.process(frame, seconds)
        ours.append(time.thread_time())
    pipeline.finish()
    ours[-1] = time.thread_time()
    theirs.append(time.thread_time())
    for frame, _ in frames:
        reference.process(frame)
        theirs.append(time.thread_time())
    return (1000 * np.diff(ours)).tolist(), (1000 * np.diff(theirs)).tolist()


cv2.setNumThreads(1)
with TemporaryDirectory() as folder:
    for clip in sorted(SHARED.glob("data/casia-b-video/*-nm-01-*")):
        main(["enrol", clip.name[:3], str(clip), "--consent=identity", "--data-dir", folder])
    print(f"\n{'ms a frame':26}edgegait  reference  ratio   slowest frame")
    with closing(Pipeline.open(folder)) as pipeline:
        for scene, pattern in SCENES.items():
            clips = sorted((SHARED / "data").glob(pattern))
            times = [cpu_ms(pipeline, clip) for _ in range(REPEATS) for clip in clips]
            ours, theirs = (
                np.concatenate(side).reshape(REPEATS, -1) for side in zip(*times, strict=True)
            )
            ours, theirs = np.median(ours, axis=0), np.median(theirs, axis=0).mean()
            print(
                f"{scene:26}{ours.mean():8.3f}{theirs:11.3f} "
                f" 1/{theirs / ours.mean():<5.1f}{ours.max():7.1f}"
            )
