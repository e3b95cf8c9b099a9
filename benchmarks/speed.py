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
from reference_pipeline import Reference  # noqa: E402

from edgegait import Pipeline  # noqa: E402
from edgegait.capture.sources import open_source  # noqa: E402
from edgegait.cli.main import main  # noqa: E402

SCENES = {
    "casia-b-video walks": "casia-b-video/*-0?-090.avi",
    "casia-b-video empty room": "casia-b-video/*bkgrd*",
    "CDnet pedestrian": "cdnet/pedestrian.mp4",
    "KTH, person 5": "kth/person05*",
    "PETS 2009 crowd": "pets09/*.mp4",
}


def cpu_ms(pipeline: Pipeline, clip: Path) -> tuple[float, float, int]:
    frames, reference = list(open_source(str(clip)).frames()), Reference()
    start = time.process_time()
    for frame, seconds in frames:
        pipeline.process(frame, seconds)
    pipeline.finish()
    middle = time.process_time()
    for frame, _ in frames:
        reference.process(frame)
    return 1000 * (middle - start), 1000 * (time.process_time() - middle), len(frames)


cv2.setNumThreads(1)
with TemporaryDirectory() as folder:
    for clip in sorted(SHARED.glob("data/casia-b-video/*-nm-01-*")):
        main(["enrol", clip.name[:3], str(clip), "--consent=identity", "--data-dir", folder])
    print(f"\n{'ms a frame':26}edgegait  reference  ratio")
    with closing(Pipeline.open(folder)) as pipeline:
        for scene, pattern in SCENES.items():
            times = [cpu_ms(pipeline, clip) for clip in sorted((SHARED / "data").glob(pattern))]
            ours, theirs, frames = map(sum, zip(*times, strict=True))
            print(f"{scene:26}{ours / frames:8.3f}{theirs / frames:11.3f}  1/{theirs / ours:.1f}")
