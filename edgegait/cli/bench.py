"""The command `bench`."""

from __future__ import annotations

import json
import platform
import resource
import time
import timeit
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from edgegait.capture.feed import Feed
from edgegait.capture.ring import Taken
from edgegait.capture.sources import open_source
from edgegait.cli.frames import with_progress
from edgegait.cli.words import print_table
from edgegait.compute.runtime import installed_runtimes
from edgegait.compute.stopwatch import Stopwatch
from edgegait.config import Settings, data_folder, save_settings
from edgegait.gait.network import GaitModel
from edgegait.gait.silhouette import HEIGHT, WIDTH
from edgegait.gait.templates import PHASES
from edgegait.pipeline import Pipeline
from edgegait.synthetic.doorway import DOORWAY, approach, crossing

_MOST_FRAMES = 450
_WORTH_A_CHANGE = 0.85


def bench(options: Namespace) -> None:
    folder = data_folder(options.data_dir)
    settings = Settings.load(folder)
    report = _timed_frames(folder, settings, options.source)
    report["peak_memory_mb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    runtimes = report["network_ms"] = _timed_runtimes(folder, settings)
    fastest = min(runtimes, key=runtimes.__getitem__)
    is_better = runtimes[fastest] < _WORTH_A_CHANGE * runtimes[report["runtime"]]
    if is_better and options.save:
        save_settings(folder, {"runtime": fastest})
    if options.json:
        print(json.dumps(report))
        return
    print(f"{report['machine']}, {report['runtime']} runtime, {report['frames']} frames")
    stages = [
        *report["stages_ms"].items(),
        ("in all", report["frame_ms"]),
        ("slowest frame", report["slowest_ms"]),
    ]
    print_table([["stage", "ms a frame"], *stages])
    print(
        f"Headroom: {report['headroom']} times real time. Peak memory:"
        f" {report['peak_memory_mb']} MB."
    )
    print(
        "The gait network, ms a cycle:", ", ".join(f"{name} {ms}" for name, ms in runtimes.items())
    )
    if is_better:
        print(
            f"Set runtime to {fastest}."
            if options.save
            else f"{fastest} is faster; --save sets it."
        )


def _timed_frames(folder: Path, settings: Settings, text: str | None) -> dict[str, Any]:
    """Every frame of a source is decoded, as it is while somebody is in view."""
    spent, times, watch = [], [], Stopwatch()
    with closing(Pipeline.at(folder, settings, learns=False)) as pipeline:
        pipeline.lap = watch.lap
        frames: Iterator[Taken]
        if text:
            source = open_source(text, settings, folder=folder)
            feed = Feed(source, settings, viewer=pipeline)
            feed.every_frame, frames = True, filter(None, with_progress(source, feed))
        else:
            walks = [approach(1, 0), replace(crossing(2, 0), start_s=4)]
            frames = ((*frame, None) for frame in DOORWAY.film(walks, settings.max_fps))
        capture_ms, since = 0.0, time.process_time()  # CPU time, since a camera keeps us waiting
        for taken in islice(frames, _MOST_FRAMES):
            capture_ms += 1000 * (time.process_time() - since) if text else 0
            start = time.perf_counter()
            watch.start()
            pipeline.process(*taken)
            spent.append(1000 * (time.perf_counter() - start))
            times.append(taken[1])
            since = time.process_time()
        runtime = pipeline.recogniser.model.runtime
    stages = {"capture": capture_ms} if text else {}
    stages |= watch.stages_ms | {"the rest": sum(spent) - sum(watch.stages_ms.values())}
    total_ms = sum(stages.values())
    return {
        "machine": platform.machine(),
        "runtime": runtime,
        "frames": len(spent),
        "stages_ms": {stage: round(ms / len(spent), 3) for stage, ms in stages.items()},
        "frame_ms": round(total_ms / len(spent), 3),
        "slowest_ms": round(max(spent), 2),
        "headroom": round(1000 * (times[-1] - times[0]) / total_ms, 1),
    }


def _timed_runtimes(folder: Path, settings: Settings) -> dict[str, float]:
    """By the runtime that really ran, since a GPU's falls back to the CPU without a word."""
    found, templates = {}, np.zeros((HEIGHT, WIDTH, PHASES), np.uint8)
    for runtime in installed_runtimes():
        model = GaitModel.load(settings.model, folder, runtime)
        runs = timeit.repeat(partial(model.read_templates, templates), number=1, repeat=30)
        found[model.runtime] = round(1000 * float(np.median(runs)), 2)
    return found
