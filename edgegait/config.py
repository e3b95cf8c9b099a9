"""The data folder, and the settings in its config.toml."""

from __future__ import annotations

import os
import re
import socket
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
import platformdirs
from msgspec import Meta, Struct, field
from msgspec.structs import asdict, force_setattr

from edgegait.errors import InputError, plainly
from edgegait.storage.files import locked, read_json, read_toml, write_whole
from edgegait.storage.slots import RELEASED, Slots

DEVICE_NAME = r"[\w.-]{1,64}"  # it becomes one level of a topic
DEVICE_RULE = "must be 1 to 64 letters, digits, dots, dashes or underscores"
USUAL_COST = 20.0  # of a wrong name, in missed names; the models' thresholds are set for it
MOST_DISTORTION = 0.7
FLEET_KEYS = "fleet-keys.json"  # marks the folder of a fleet's operator
BUNDLED, COMMANDED = "bundled.json", "commanded.json"
PLACEMENT = {
    "rotation",
    "mirror",
    "lens_distortion",
    "camera_height_m",
    "camera_tilt_deg",
    "camera_fov_deg",
    "camera_side",
    "door",
    "zone",
    "ignore",
}
_VIEW = PLACEMENT | {"source", "face_source", "camera_certificate", "camera_size", "pixel_aspect"}
_LOGIN = {"broker", "mqtt_version", "username", "password", "ca_file", "cert_file", "key_file"}
DOORS_OWN = _VIEW | _LOGIN | {"device", "cameras"}
MOST_CAMERAS = 32

MatcherName = Literal[
    "network",
    "gei",
    "gei-pca-mda",
    "gabor-lgsr",
    "gabor-lgsr-error",
    "correlation",
    "stride",
    "mfa",
    "image-to-class",
    "pendulum",
    "pendulum-boosted",
    "width-hmm",
    "emd",
    "neuro-genetic",
    "face-zones",
]
GAIT_MATCHERS = [name for name in get_args(MatcherName) if name != "face-zones"]
CameraSide = Literal["outside", "inside"]
Share = Annotated[float, Meta(ge=0, le=1)]
Side = Annotated[int, Meta(ge=32, le=8192, multiple_of=2)]
Point = tuple[Share, Share]  # of the picture's width and height, from its top left corner
Polygon = Annotated[tuple[Point, ...], Meta(min_length=3, max_length=64)]


def data_folder(given: str | os.PathLike[str] | None = None) -> Path:
    """The folder that holds the settings and the roster; it is made if need be."""
    named = given or os.environ.get("EDGEGAIT_DATA_DIR") or platformdirs.user_data_dir("edgegait")
    folder = Path(named).expanduser().absolute()
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be the data folder: {error.strerror}") from error
    return folder


class Settings(Struct, forbid_unknown_fields=True, frozen=True, kw_only=True):
    """docs/settings.md describes each one. Paths are relative to the data folder."""

    device: str = field(
        default_factory=lambda: (
            re.sub(r"[^\w-]", "-", socket.gethostname().partition(".")[0])[:64] or "door"
        )
    )
    source: str | int | None = None
    face_source: str | None = None
    camera_certificate: str | None = None
    model: str = "gait"
    matcher: MatcherName = "network"
    runtime: Literal["cpu", "litert", "cuda", "tensorrt"] = "cpu"
    segmenter: Literal["refined", "frame-difference", "running-average", "gaussian-mixture"] = (
        "refined"
    )
    environment: Literal["air", "underwater"] = "air"
    face_models: str = "faces"
    false_accept_cost: Annotated[float, Meta(ge=1, le=1e9)] = USUAL_COST
    learn_clothes_days: Annotated[int, Meta(ge=0, le=730)] = 180
    history_days: Annotated[float, Meta(ge=0, le=3650)] = 30
    review_hours: Annotated[float, Meta(ge=0, le=720)] = 0

    camera_size: tuple[Side, Side] | None = None
    pixel_aspect: Annotated[float, Meta(ge=0.25, le=4)] | None = None
    rotation: Literal[0, 90, 180, 270] = 0
    mirror: bool = False
    lens_distortion: Annotated[float, Meta(ge=0, le=MOST_DISTORTION)] = 0
    camera_height_m: Annotated[float, Meta(ge=0.3, le=20)] | None = None
    camera_tilt_deg: Annotated[float, Meta(ge=-15, le=70)] | None = None
    camera_fov_deg: Annotated[float, Meta(ge=10, le=140)] | None = None
    camera_side: CameraSide | None = None
    door: Point | None = None
    zone: Polygon | None = None
    ignore: Annotated[tuple[Polygon, ...], Meta(max_length=16)] = ()

    working_height: Annotated[int, Meta(ge=96, le=1080)] = 240
    max_fps: Annotated[float, Meta(ge=10, le=120)] = 12
    folder_fps: Annotated[float, Meta(ge=1, le=240)] = 25
    buffer_mb: Annotated[int, Meta(ge=1, le=1024)] = 24

    broker: str | None = None
    mqtt_version: Literal["5", "3.1.1", 5] = "5"
    username: str | None = None
    password: str | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None

    home_assistant: bool = True
    allow_pause: bool = False
    allow_teaching: bool = False
    stranger_cooldown_s: Annotated[float, Meta(ge=0, le=86400)] = 300
    trial_s: Annotated[float, Meta(ge=5, le=3600)] = 300

    cameras: Annotated[dict[str, dict[str, Any]], Meta(max_length=MOST_CAMERAS)] = {}

    def __post_init__(self) -> None:
        force_setattr(self, "device", unicodedata.normalize("NFC", self.device))
        if not re.fullmatch(DEVICE_NAME, self.device):
            raise InputError(f"device {self.device!r} {DEVICE_RULE}")
        if 0 < [self.camera_height_m, self.camera_tilt_deg, self.camera_fov_deg].count(None) < 3:
            raise InputError("give all of camera_height_m, camera_tilt_deg and camera_fov_deg")
        if self.buffer_mb << 20 < 2 * 3 * 2.5 * self.working_height**2:
            raise InputError("buffer_mb is too small for two wide frames of this working_height")
        tables = {unicodedata.normalize("NFC", name): own for name, own in self.cameras.items()}
        force_setattr(self, "cameras", tables)
        if self.source is not None and self.device in tables:
            raise InputError(f"`source` and [cameras.{self.device}] are both called {self.device}")
        for name in tables:
            self.camera(name)

    def __repr__(self) -> str:
        return f"Settings(device={self.device!r})"  # the rest may hold passwords

    def changed(self, changes: Mapping[str, object]) -> Settings:
        try:
            return msgspec.convert(asdict(self) | dict(changes), Settings)
        except msgspec.ValidationError as error:
            raise InputError(plainly(error)) from error

    def camera(self, name: str | None) -> Settings:
        """The settings of [cameras.NAME], which inherits all but the view from the top level.

        Any other name gives the top level's own camera, under that name.
        """
        name = unicodedata.normalize("NFC", self.device if name is None else name)
        if (own := self.cameras.get(name)) is None:
            return self.changed({"device": name, "cameras": {}})
        try:
            if shared := own.keys() - _VIEW - _LOGIN:
                raise InputError(f"`{min(shared)}` is not one of a camera's own keys")
            unset = {k: v for k, v in asdict(Settings(device=name)).items() if k in _VIEW}
            return self.changed(unset | own | {"device": name, "cameras": {}})
        except InputError as error:
            raise InputError(f"[cameras.{name}]: {error}") from error

    @property
    def history_s(self) -> float:
        """For how long a visit is listed. Review needs it for its own time."""
        return max(86400 * self.history_days, 3600 * self.review_hours)

    @property
    def devices(self) -> list[str]:
        """The cameras' names. Beside [cameras.NAME], the top level is one only with a source."""
        has_own = self.source is not None or not self.cameras
        return [self.device] * has_own + list(self.cameras)

    @classmethod
    def load(cls, folder: Path, slot: Path | None = None) -> Settings:
        """Defaults, then a fleet's bundle, config.toml, the release in `slot`, and commands."""
        own = folder / "config.toml"
        slot = slot or Slots(folder).active
        bundled, typed = (
            _layer(folder / BUNDLED),
            read_toml(own, dict) if os.path.lexists(own) else {},
        )
        try:
            settings = cls().changed(overlaid(bundled, typed))
        except InputError as error:
            raise InputError(f"{own}: {error}") from error
        return settings.changed(
            (_layer(slot / RELEASED) if slot else {}) | _layer(folder / COMMANDED)
        )


def overlaid(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> dict[str, Any]:
    """`upper` wins, key by key, also within a camera's table."""
    merged = dict(lower)
    for key, value in upper.items():
        are_tables = isinstance(value, dict) and isinstance(lower.get(key), dict)
        merged[key] = overlaid(lower[key], value) if are_tables else value
    return merged


def save_settings(
    folder: Path, changes: Mapping[str, object], device: str | None = None
) -> Settings:
    """Change config.toml, keeping its comments, and give that camera's new settings.

    None removes a key. The changes go in [cameras.DEVICE] if there is such a camera.
    """
    import tomlkit  # slow to import, and seldom needed

    before = Settings.load(folder)
    before.camera(device).changed({k: v for k, v in changes.items() if v is not None})
    path = (folder / "config.toml").resolve()
    with locked(folder):  # Two browsers may save at once.
        document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
        table: Any = document
        if device in before.cameras:
            table = document.setdefault("cameras", tomlkit.table(True)).setdefault(device, {})
        for key, value in changes.items():
            if value is None:
                table.pop(key, None)
            else:
                table[key] = value
        write_whole(path, document.as_string().encode())
    return Settings.load(folder).camera(device)


def check_shared(changes: Mapping[str, object], *, may_be_unknown: bool = False) -> None:
    """Refuse what a release or a command may not set, since a mistake would strand the door."""
    if own := DOORS_OWN & changes.keys():
        raise InputError(
            f"`{min(own)}` is each door's own; set it in that door's bundle or config.toml"
        )
    Settings().changed(_known(changes) if may_be_unknown else changes)


def _known(written: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in written.items() if key in Settings.__struct_fields__}


def _layer(path: Path) -> dict[str, object]:
    """Keys that only a newer release knows are ignored, so that a rollback can start."""
    return _known(read_json(path, dict, missing={}))
