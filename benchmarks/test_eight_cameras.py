"""The memory and CPU time of one service with one camera, and with eight."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.conftest import eventually
from tests.streams import Rtsp, converted

SECONDS = 30


@pytest.mark.parametrize("size", ["640:360", "1920:1080"])
def test_each_further_camera_adds_at_most_30_mb(home, clip, mosquitto, tmp_path, request, size):
    """Each camera is an H.264 stream from an RTSP server, mostly with a walker in view."""
    scaled = f"scale=-2:{size.split(':')[1]},pad={size}:-1:0"
    encoding = f"-vf {scaled} -r 25 -c:v libx264 -preset veryfast -bf 0 -g 50 -pix_fmt yuv420p"
    server = Rtsp(tmp_path, converted(clip(1, 2), tmp_path / "walk.mp4", encoding))
    request.addfinalizer(server.kill)
    video = server.start().url
    mosquitto.start()
    peak_mb = {}
    for count in 1, 8:
        tables = "".join(f'\n[cameras.c{n}]\nsource = "{video}"' for n in range(count))
        (home / "config.toml").write_text(f'broker = "{mosquitto.url}"{tables}')
        heard = mosquitto.subscribe("edgegait/+/visit")
        with subprocess.Popen([sys.executable, "-m", "edgegait", "run"]) as process:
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
