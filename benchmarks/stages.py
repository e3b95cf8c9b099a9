"""Draws `edgegait bench --json` reports: python -m benchmarks.stages OUT.svg NAME=SOURCE…"""

import json
import subprocess
import sys

import matplotlib
from matplotlib.figure import Figure

matplotlib.rcParams["svg.fonttype"] = "none"
sources = dict(word.split("=", 1) for word in sys.argv[2:])
figure = Figure((3.6 * len(sources), 2.8), layout="constrained")
charts = figure.subplots(1, len(sources), sharex=True, sharey=True, squeeze=False)[0]
for chart, (name, source) in zip(charts, sources.items(), strict=True):
    bench = [sys.executable, "-m", "edgegait", "bench", source, "--json"]
    stages = json.loads(subprocess.check_output(bench))["stages_ms"]
    shown = {stage: ms for stage, ms in reversed(stages.items()) if stage != "faces"}
    chart.barh(list(shown), list(shown.values()))
    chart.set(title=name, xlabel="ms a frame")
figure.savefig(sys.argv[1], metadata={"Date": None})
