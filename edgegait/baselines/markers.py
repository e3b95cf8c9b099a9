"""Motion-capture markers, and the files that hold them."""

from __future__ import annotations

import io
import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edgegait.compute.arrays import Floats
from edgegait.errors import InputError
from edgegait.storage.files import read_bounded
from edgegait.storage.tables import LARGEST_BYTES, read_table

_AXIS = re.compile(r"(.+?)[\s_.:-]*([xyz])(?:\s*[(\[]\w+[)\]])?")
_TIME = re.compile(r"(?:time|timestamp|seconds|t)(?:[\s_]*[(\[]?(s|sec|seconds|ms)[)\]]?)?")
_LONGEST_GAP_S = 0.3


@dataclass(frozen=True)
class Markers:
    names: list[str]
    seconds: Floats  # from zero
    points: Floats  # (time, marker, 3) in metres

    def __getitem__(self, name: str) -> Floats:
        return self.points[:, self.names.index(name)]

    def at(self, seconds: Floats) -> Floats:
        columns = self.points.reshape(len(self.seconds), -1).T
        found = np.column_stack([np.interp(seconds, self.seconds, column) for column in columns])
        return found.reshape(len(seconds), -1, 3)


def is_marker_file(text: str) -> bool:
    return "://" not in text and Path(text).suffix.lower() in (".csv", ".c3d")


def read_markers(path: Path) -> Markers:
    """Read a marker file, rotated so that x is to the walker's left, y is up and z is ahead."""
    names, seconds, points = (_c3d if path.suffix.lower() == ".c3d" else _csv)(path)
    if len(seconds) < 10 or not (np.diff(seconds) > 0).all():
        raise InputError(f"{path}: it needs ten rows or more, with rising times")
    for marker, name in enumerate(names):
        seen = np.isfinite(points[:, marker]).all(axis=1)
        if np.diff([seconds[0], *seconds[seen], seconds[-1]]).max() > _LONGEST_GAP_S:
            raise InputError(f"{path}: {name} is missing for more than {_LONGEST_GAP_S} s")
        for column in points[:, marker].T:
            column[:] = np.interp(seconds, seconds[seen], column[seen])
    return Markers(names, seconds - seconds[0], _upright(path, points))


def _upright(path: Path, points: Floats) -> Floats:
    """Rotate the points and convert them to metres.

    The vertical is the axis along which the body is longest, and that length reveals the unit.
    """
    extents = np.ptp((points - points[:, :1]).mean(axis=0), axis=0)
    up = np.eye(3)[extents.argmax()]
    way = (points[-1] - points[0]).mean(axis=0) * (1 - up)
    if np.linalg.norm(way) < 0.3 * extents.max() or not extents.max():
        raise InputError(
            f"{path}: it needs markers from foot to hip or higher, on someone who walks ahead"
        )
    ahead, unit = (
        way / np.linalg.norm(way),
        1000 if extents.max() > 250 else 100 if extents.max() > 25 else 1,
    )
    return np.asarray(points @ np.column_stack([np.cross(up, ahead), up, ahead]) / unit)


def _csv(path: Path) -> tuple[list[str], Floats, Floats]:
    headings, rows = read_table(path)
    columns = {
        (m[1], m[2]): i for i, heading in enumerate(headings) if (m := _AXIS.fullmatch(heading))
    }
    names = sorted({name for name, _ in columns if all((name, axis) in columns for axis in "xyz")})
    clock = next(
        ((i, m) for i, heading in enumerate(headings) if (m := _TIME.fullmatch(heading))), None
    )
    if not clock or not names:
        raise InputError(
            f"{path}: it needs a column `time`, and columns such as `left_toe_x`, `_y` and `_z`"
        )
    wanted = [clock[0], *(columns[name, axis] for name in names for axis in "xyz")]
    try:
        table = np.array(
            [[float(row[i].replace(",", ".") or "nan") for i in wanted] for row in rows]
        )
    except ValueError as error:
        raise InputError(f"{path}: a cell is not a number: {error}") from error
    is_ms = clock[1][1] == "ms" or (len(rows) > 1 and np.median(np.diff(table[:, 0])) >= 1)
    return names, table[:, 0] / (1000 if is_ms else 1), table[:, 1:].reshape(len(rows), -1, 3)


def _c3d(path: Path) -> tuple[list[str], Floats, Floats]:
    import c3d

    file = io.BytesIO(read_bounded(path, LARGEST_BYTES))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # It warns of missing force plates.
            reader = c3d.Reader(file)
            frames = np.array([points for _, points, _ in reader.read_frames()], float)
            labels = [label.strip().casefold() for label in reader.point_labels[: frames.shape[1]]]
        points = np.where(frames[..., 3:4] < 0, np.nan, frames[..., :3])[:, np.argsort(labels)]
    except Exception as error:  # the library's errors share no narrower base
        raise InputError(f"{path}: not a C3D file, or damaged") from error
    return sorted(labels), np.arange(len(points)) / reader.point_rate, points
