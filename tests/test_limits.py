"""Input past a stated limit is refused with one line, by a process whose memory is capped."""

import resource
import struct
import subprocess
import sys
import zlib
from dataclasses import replace

import numpy as np
import pytest

from edgegait import Pipeline
from edgegait.synthetic.camera import Camera
from edgegait.synthetic.doorway import approach
from edgegait.synthetic.scene import Scene
from edgegait.vision.detector import MOST_BODIES

CAP_BYTES = 600 << 20


def refusal(*words):
    done = subprocess.run(
        [sys.executable, "-m", "edgegait", *map(str, words)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    (line,) = [line for line in done.stderr.splitlines() if not line.startswith("INFO")]
    return line


def huge(path):
    with path.open("wb") as file:
        file.truncate(4 << 30)
    return path


def vast_png(path, side=20_000):
    def chunk(kind, content):
        return (
            struct.pack(">I", len(content))
            + kind
            + content
            + struct.pack(">I", zlib.crc32(kind + content))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(bytes(side * (side // 8 + 1))))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b""))
    return path


def test_large_files(folder, tmp_path, clip):
    assert "larger than" in refusal("traits", "train", huge(tmp_path / "labels.csv"))
    assert "larger than" in refusal("analyse", huge(tmp_path / "photo.jpg"))
    assert "larger than" in refusal("join", huge(tmp_path / "bundle.json"))
    huge(folder / "config.toml")
    assert "larger than 64 KB" in refusal("identify", clip(1, 0))


def test_vast_frames(tmp_path):
    (frames := tmp_path / "frames").mkdir()
    assert "too large" in refusal("analyse", vast_png(frames / "0.png"))
    assert "too large" in refusal("identify", frames)
    (video := tmp_path / "wide.y4m").write_bytes(b"YUV4MPEG2 W16000 H16000 F25:1 C420\nFRAME\n")
    assert "outside the limits" in refusal("identify", video)


def test_more_people_than_the_limit_cost_no_more_tracks(folder):
    scene, pipeline = Scene(Camera(2.2, 10, 30, (1400, 200))), Pipeline.open(folder)
    walks = [
        replace(approach(1, 0), start=(1.2 * x, 11), end=(x, 9)) for x in np.arange(-10, 10) * 1.2
    ]
    counts = []
    for frame in scene.film(walks, 10):
        pipeline.process(*frame)
        counts.append(len(pipeline.scene.bodies))
    assert max(counts) == MOST_BODIES


@pytest.mark.parametrize("command", [["run", "--source"], ["identify"]])
def test_default_settings_load_no_extra(home, clip, command):
    words = [sys.executable, "-X", "importtime", "-m", "edgegait", *command, clip(1, 2)]
    loaded = {
        line.rpartition("|")[2].strip()
        for line in subprocess.run(
            words, capture_output=True, text=True, check=True
        ).stderr.splitlines()
    }
    assert "onnxruntime" in loaded
    assert not loaded & {"scipy", "sklearn", "torch", "matplotlib", "flask", "edgegait.lab", "tuf"}
