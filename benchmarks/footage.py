"""Rendered footage of a door, encoded as an IP camera sends it: H.264, 25 fps, no B-frames."""

import subprocess
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from edgegait.synthetic.camera import Camera
from edgegait.synthetic.doorway import approach
from edgegait.synthetic.scene import Scene, clouds

FPS, PART_S = 25, 6
CLEAN, NOISY = 5, 9  # strengths of the noise filter
SCENE = Scene(Camera(2.2, 24, 78, (640, 360)), noise=0)
KBIT_S = {360: 700, 1080: 4000}
TREE = "ignore = [[[0, 0], [0.25, 0], [0.25, 0.6], [0, 0.6]]]"
# The walker is in view for about 3.3 s, which is 5% of eleven parts.
PARTS = {
    "empty": ["empty"] * 11,
    "walker": ["empty"] * 5 + ["walker"] + ["empty"] * 5,
    "tree": ["tree"] * 11,
}
ROUND_S = 11 * PART_S


def ffmpeg(*words, **options):
    command = ["ffmpeg", "-y", "-loglevel", "error", *map(str, words)]
    return subprocess.run(command, check=True, **options)


def encode(frames, path, rows=360, codec="libx264", gop_s=2, constant=False, noise=NOISY):
    """Scales the frames to `rows`, and adds a sensor's noise."""
    height, width = frames[0].shape[:2]
    rate = f"{KBIT_S[rows]}k"
    quality = f"-b:v {rate} -x264-params nal-hrd=cbr" if constant else "-crf 23"
    options = {
        "libx264": f"-preset veryfast -bf 0 -g {gop_s * FPS} -sc_threshold 0 {quality}"
        f" -maxrate {rate} -bufsize {rate} -pix_fmt yuv420p",
        "mjpeg": "-q:v 6 -pix_fmt yuvj420p",
    }[codec]
    ffmpeg(
        *f"-f rawvideo -pix_fmt bgr24 -s {width}x{height} -r {FPS} -i - -c:v {codec}".split(),
        *f"-vf scale=-2:{rows},format=yuv420p,noise=c0s={noise}:allf=t {options}".split(),
        path,
        input=b"".join(frames),
    )
    return path


@cache
def _empty():
    return SCENE.frame([], 0)


def filmed(walks, seconds):
    times = (np.arange(seconds * FPS) / FPS).tolist()
    return [SCENE.frame(walks, t) if any(w.solids(t) for w in walks) else _empty() for t in times]


def _tree():
    """Leaves that sway in gusts, in the top left corner."""
    leaves = (70 + 45 * clouds(np.random.default_rng(0), (150, 200), 5)).clip(0, 255)
    leaves = (leaves[..., None] * (0.5, 1, 0.6)).astype(np.uint8)
    for phase in np.arange(PART_S * FPS) * 2 * np.pi / (PART_S * FPS):
        lean = 0.08 * np.sin(4 * phase) * (1 + 0.7 * np.sin(phase))
        frame, shear = _empty().copy(), np.array([[1, lean, -200 * lean], [0, 1, 0]])
        frame[:200, :150] = cv2.warpAffine(leaves, shear, (150, 200), borderMode=cv2.BORDER_REFLECT)
        yield frame


def clip(folder, scene, rows, rounds=1, codec="libx264", noise=NOISY):
    """`rounds` times 66 s of a scene. Each part is encoded once, and kept in `folder`."""
    films = {
        "empty": lambda: filmed([], PART_S),
        "walker": lambda: filmed([replace(approach(1, 2), start=(0, 6.85), start_s=0.9)], PART_S),
        "tree": lambda: list(_tree()),
    }
    parts = {part: folder / f"{part}-{rows}-{codec}-{noise}.mov" for part in PARTS[scene]}
    for part, path in parts.items():
        if not path.exists():
            encode(films[part](), path, rows, codec, noise=noise)
    whole = folder / f"{scene}-{rows}-{codec}-{noise}-{rounds}.mov"
    return joined([parts[part] for part in PARTS[scene] * rounds], whole)


def joined(parts, path):
    listed = path.with_suffix(".txt")
    listed.write_text("".join(f"file '{part}'\n" for part in parts))
    ffmpeg("-f", "concat", "-safe", "0", "-i", listed, "-c", "copy", path)
    return path
