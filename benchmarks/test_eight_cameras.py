"""The memory and CPU time of one service with one camera, and with eight."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.conftest import eventually, needs

SECONDS = 30


@pytest.mark.parametrize("size", ["640:360", "1920:1080"])
def test_each_further_camera_adds_at_most_30_mb(home, clip, mosquitto, tmp_path, size):
    """Each camera plays an H.264 file at its own pace, with a walker in view most of the time."""
    width, height = size.split(":")
    scaled = f"scale=-2:{height},pad={width}:{height}:-1:0"
    encode = "-r", "25", "-c:v", "libx264", "-preset", "veryfast", "-g", "50", "-pix_fmt", "yuv420p"
    video = tmp_path / "walk.mp4"
    subprocess.run(
        [needs("ffmpeg"), "-v", "error", "-i", clip(1, 2), "-vf", scaled, *encode, video],
        check=True,
    )
    mosquitto.start()
    peak_mb = {}
    for count in 1, 8:
        tables = "".join(f'\n[cameras.c{n}]\nsource = "{video}"' for n in range(count))
        (home / "config.toml").write_text(f'broker = "{mosquitto.url}"{tables}')
        heard = mosquitto.subscribe("edgegait/+/visit")
        with subprocess.Popen([sys.executable, "-m", "edgegait", "run", "--loop"]) as process:
            eventually(heard.qsize, 120)
            before, began = cpu_s(process.pid), time.monotonic()
            time.sleep(SECONDS)
            cores = (cpu_s(process.pid) - before) / (time.monotonic() - began)
            status = Path(f"/proc/{process.pid}/status").read_text()
            ended = [
                v for m in list(heard.queue) if (v := json.loads(m.payload))["phase"] == "ended"
            ]
            process.terminate()
        peak_mb[count] = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024
        print(
            f"\n{size}, {count} cameras: {peak_mb[count]:.0f} MB, {cores:.0%} of a core,"
            f" {sum(v['person'] == 'one' for v in ended)} of {len(ended)} visits named"
        )
        assert len({visit["device"] for visit in ended}) == count
    assert (peak_mb[8] - peak_mb[1]) / 7 <= 30


def cpu_s(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
