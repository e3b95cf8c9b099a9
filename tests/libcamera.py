"""Just enough of libcamera, with the sensors' real modes, for picamera2's own code to run on."""

import os
from dataclasses import dataclass
from types import SimpleNamespace
from typing import NamedTuple
from unittest.mock import MagicMock

BOARD_ONLY = ["videodev2", "pidng.camdefs", "pidng.core", "piexif", "prctl", "simplejpeg", "kms"]
# Each mode's bit depth, highest frame rate and crop, by its size.
SENSORS = {
    "ov5647": {
        (640, 480): (10, 58, (16, 0, 2560, 1920)),
        (1296, 972): (10, 43, (0, 0, 2592, 1944)),
        (1920, 1080): (10, 30, (348, 434, 1928, 1080)),
        (2592, 1944): (10, 15, (0, 0, 2592, 1944)),
    },
    "imx219": {
        (640, 480): (10, 206, (1000, 752, 1280, 960)),
        (1640, 1232): (10, 41, (0, 0, 3280, 2464)),
        (1920, 1080): (10, 47, (680, 692, 1920, 1080)),
        (3280, 2464): (10, 21, (0, 0, 3280, 2464)),
    },
    "imx708": {
        (1536, 864): (10, 120, (768, 432, 3072, 1728)),
        (2304, 1296): (10, 56, (0, 0, 4608, 2592)),
        (4608, 2592): (10, 14, (0, 0, 4608, 2592)),
    },
    "imx477": {
        (1332, 990): (10, 120, (696, 528, 2664, 1980)),
        (2028, 1080): (12, 50, (0, 440, 4056, 2160)),
        (2028, 1520): (12, 40, (0, 0, 4056, 3040)),
        (4056, 3040): (12, 10, (0, 0, 4056, 3040)),
    },
}


@dataclass
class Size:
    width: int
    height: int


@dataclass
class Rectangle:
    x: int
    y: int
    width: int
    height: int


class Transform:
    def __init__(self, other=None, hflip=0, vflip=0, transpose=0):
        self.hflip, self.vflip, self.transpose = hflip, vflip, transpose

    def __str__(self):
        return "transform"


class ColorSpace:
    YcbcrEncoding = Range = MagicMock()
    primaries = transferFunction = ycbcrEncoding = range = None

    def __init__(self, other=None):
        pass

    def __str__(self):
        return "colour space"

    Sycc = Smpte170m = Rec709 = Raw = classmethod(lambda cls: cls())


class Id(NamedTuple):
    name: str


class Configuration(list):
    sensor_config = None
    at = list.__getitem__

    def validate(self):
        """As a Pi 5 does, it pads rows; and it may change a size without a word."""
        for stream in self:
            if stream.pixel_format == "YUV420":
                stream.size.width -= 2
            stream.stride = -(-stream.size.width // 128) * 128
            stream.stride *= 3 if stream.pixel_format == "RGB888" else 1


class Camera:
    id = "/base/i2c"

    def __init__(self, model):
        self._modes, self._has_lens = SENSORS[model], model == "imx708"
        self.properties = {Id("Model"): model, Id("ColorFilterArrangement"): 0}
        self.mode, self.is_taken = max(self._modes), False

    @property
    def crop(self):
        return self._modes[self.mode][2]

    @property
    def controls(self):
        limits = {
            "FrameDurationLimits": (10**6 // self._modes[self.mode][1], 10**6),
            "ScalerCrop": (Rectangle(0, 0, 64, 64), Rectangle(*self.crop)),
            "ExposureTime": (10, 10**6),
            "AeExposureMode": (0, 3),
        }
        limits |= {"AfMode": (0, 2), "LensPosition": (0, 15)} if self._has_lens else {}
        return {Id(k): SimpleNamespace(min=a, max=b, default=a) for k, (a, b) in limits.items()}

    def acquire(self):
        if self.is_taken:
            raise RuntimeError("Failed to acquire camera: Device or resource busy")
        self.is_taken = True

    def release(self):
        self.is_taken = False

    def generate_configuration(self, roles):
        def sizes(name):
            return [Size(*size) for size in self._modes if names[size] == name]

        names = {size: f"SRGGB{mode[0]}_CSI2P" for size, mode in self._modes.items()}
        formats = SimpleNamespace(pixel_formats=sorted({*names.values()}), sizes=sizes)
        return Configuration(MagicMock(formats=formats) for _ in roles)

    def configure(self, configuration):
        self.mode = configuration.sensor_config.output_size.to_tuple()


def module(cameras):
    libcamera = MagicMock(PixelFormat=str, SensorConfiguration=SimpleNamespace)
    for kind in Size, Rectangle, Transform, ColorSpace:
        setattr(libcamera, kind.__name__, kind)
        setattr(libcamera._libcamera, kind.__name__, kind)
    manager = SimpleNamespace(cameras=cameras, event_fd=os.eventfd(0))
    libcamera.CameraManager.singleton.return_value = manager
    return libcamera
