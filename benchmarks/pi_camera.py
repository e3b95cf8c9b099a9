"""The service's peak memory with a simulated Pi camera: python -m benchmarks.pi_camera

picamera2 is real, and libcamera is not, so its libraries and its buffers are left out.
"""

import re
import sys
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic, sleep
from types import SimpleNamespace
from unittest.mock import MagicMock

import cv2

from edgegait.cli.main import main
from edgegait.synthetic.doorway import DOORWAY, approach
from tests import libcamera

FPS = 15
sys.modules |= {name: MagicMock() for name in libcamera.BOARD_ONLY}
sys.modules["libcamera"] = libcamera.module([libcamera.Camera("imx219")])
picamera2 = import_module("picamera2")
picamera2.picamera2.DmaAllocator = picamera2.allocators.Allocator


class Walking(picamera2.Picamera2):
    def start(self):
        self.film = DOORWAY.film([approach(1, 0), approach(2, 0, start_s=6)], FPS)

    @contextmanager
    def captured_request(self, wait):
        sleep(1 / FPS)
        frame, _ = next(self.film)
        yield SimpleNamespace(
            make_array=lambda stream: cv2.resize(frame, self.camera_config[stream]["size"]),
            get_metadata=lambda: {"SensorTimestamp": 1e9 * monotonic()},
        )


picamera2.Picamera2 = Walking
with TemporaryDirectory() as folder:
    main(["run", "--source", "picamera", "--data-dir", folder])  # until the film runs out
print(int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) >> 10, "MB")
