"""The command `analyse`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

import numpy as np

from edgegait.capture.folders import with_photos
from edgegait.capture.pictures import is_photo, read_photo
from edgegait.capture.sources import open_source
from edgegait.cli.frames import frames_of
from edgegait.cli.words import print_table
from edgegait.compute.arrays import Image
from edgegait.config import Settings, data_folder
from edgegait.errors import InputError
from edgegait.gait.walk import Walk
from edgegait.people.enrolment import tracklets_in
from edgegait.storage.tables import write_table
from edgegait.traits.body import JOINTS, PHASES, Legs
from edgegait.traits.measures import UNITS, angles, measures
from edgegait.traits.regularity import fitted
from edgegait.traits.stance import outline_in, stance

_STILL_MS = 1500
_LEGS = ("first", "second")


def analyse(options: Namespace) -> None:
    outputs = [path for path in (options.csv, options.joints, options.plot) if path]
    if any(path.resolve() == Path(options.source).resolve() for path in outputs):
        raise InputError(f"{options.source}: the output would overwrite it")
    folder = data_folder(options.data_dir)
    settings = Settings.load(folder)
    if photos := list(filter(is_photo, with_photos([options.source], settings))):
        walks, stills = [], [outline_in(read_photo(Path(photo))) for photo in photos]
    else:
        source = open_source(options.source, settings, folder=folder)
        seen = [
            p.walk()
            for p in tracklets_in(
                source.name, frames_of(source, settings, options.seconds), settings
            )
        ]
        walks = [legs for walk in seen if walk.is_side_on and (legs := fitted(walk.cycles()))]
        stills = [mask for walk in seen if (mask := _standing(walk)) is not None]
    columns = {f"walk {n}": _mean(list(map(measures, cycles))) for n, cycles in enumerate(walks, 1)}
    columns |= {f"standing {n}": stance(mask) for n, mask in enumerate(stills, 1)}
    if not columns:
        raise InputError("nobody walks across the view for three steps, or stands still in it")
    if (options.joints or options.plot) and not walks:
        raise InputError("--joints and --plot need a walk across the view")
    rows: list[list[object]] = [["measure", "unit", *columns]]
    for name in dict.fromkeys(name for column in columns.values() for name in column):
        unit = UNITS.get(name, "share" if "symmetry" in name else "heights")
        values = (
            round(c[name], 1 if unit == "degrees" else 3) if name in c else ""
            for c in columns.values()
        )
        rows.append([name, unit, *values])
    print_table(rows)
    if options.csv:
        write_table(options.csv, rows)
    if options.joints:
        write_table(options.joints, _joint_rows(walks))
    if options.plot:
        _plot(options.plot, [legs for cycles in walks for legs in cycles])


def _standing(walk: Walk) -> Image | None:
    """The mask of someone who has stayed in one place for a while."""
    times, boxes = np.array(walk.times), np.array(walk.boxes)
    for last, first in enumerate(times.searchsorted(times - _STILL_MS, "right") - 1):
        if first >= 0 and 30 * np.ptp(boxes[first : last + 1], axis=0).max() < len(
            walk.masks[last]
        ):
            return walk.masks[last]
    return None


def _mean(found: list[dict[str, float]]) -> dict[str, float]:
    return {name: float(np.mean([one[name] for one in found])) for name in found[0]}


def _joint_rows(walks: list[list[Legs]]) -> list[list[object]]:
    names = [f"{leg}_{joint}_{way}" for leg in _LEGS for joint in JOINTS for way in ("ahead", "up")]
    rows: list[list[object]] = [["walk", "cycle", "phase", *names]]
    for walk, cycles in enumerate(walks, 1):
        for cycle, legs in enumerate(cycles, 1):
            places = np.ascontiguousarray(legs.joints).view(float).reshape(PHASES, -1).round(4)
            rows += [
                [walk, cycle, phase / PHASES, *row] for phase, row in enumerate(places.tolist())
            ]
    return rows


def _plot(path: Path, cycles: list[Legs]) -> None:
    from matplotlib.figure import Figure

    figure = Figure((13, 3.4), layout="constrained")
    paths, *charts = figure.subplots(1, 4)
    paths.set(title="Joints about the hip", xlabel="body heights", aspect="equal")
    for chart, title in zip(charts, ("Thigh", "Knee", "Foot"), strict=True):
        chart.set(title=title, xlabel="% of the cycle", ylabel="degrees")
    for legs in cycles:
        for leg, name in enumerate(_LEGS):
            joints, style = legs.joints[:, leg], {"color": f"C{leg}", "alpha": 0.6}
            paths.plot(joints.real, joints.imag, **style)
            for chart, degrees in zip(charts, angles(joints).T, strict=True):
                chart.plot(np.arange(PHASES) * 100 / PHASES, degrees, label=f"{name} leg", **style)
    charts[0].legend(handles=charts[0].lines[:2])
    try:
        figure.savefig(path)
    except ValueError as error:
        raise InputError(f"{path}: name a .png, .svg or .pdf file") from error
