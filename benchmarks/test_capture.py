"""Prints the whole service's CPU time beside FFmpeg's, its memory, and how late the gate makes it.

Encoded footage is kept in pytest's cache. The tests assert only that the right visits were made.
"""

import json
import math
import re
import resource
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from benchmarks import footage
from benchmarks.footage import CLEAN, NOISY, PARTS, ROUND_S, TREE
from edgegait import Pipeline
from edgegait.capture.feed import Feed
from edgegait.capture.sources import open_source
from edgegait.synthetic.doorway import approach
from tests.streams import Rtsp

SIZES, WALKS = (360, 1080), 10
RUN = [sys.executable, "-m", "edgegait", "run"]
# The same service, with a gate that never shuts.
RUN_UNGATED = [
    sys.executable,
    "-c",
    "from edgegait.cli.main import main; from edgegait.capture.gate import MotionGate;"
    "MotionGate.is_open = lambda *_: True; main()",
    "run",
]


@pytest.fixture(scope="session")
def clips(pytestconfig):
    return pytestconfig.cache.mkdir("footage")


@pytest.fixture
def door(home, tmp_path, mosquitto):
    """Gives the words that start a service with a data folder of its own, and a broker."""
    mosquitto.start()

    def words(name, source, *lines):
        folder = shutil.copytree(home, tmp_path / name)
        lines = [f'device = "{name}"', f'broker = "{mosquitto.url}"', *lines]
        (folder / "config.toml").write_text("\n".join([f'source = "{source}"', *lines]))
        return ["--data-dir", folder]

    return words


def decoding(source):
    tcp = ["-rtsp_transport", "tcp"] if "://" in str(source) else []
    return [
        "ffmpeg",
        "-nostdin",
        "-v",
        "fatal",
        *tcp,
        "-threads",
        "1",
        "-i",
        source,
        "-f",
        "null",
        "-",
    ]


def cpu_s_of(command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def cpu_s(process):
    """Of all its threads, by the clock that Linux keeps for each process."""
    return time.clock_gettime(~process.pid << 3 | 2)


def peak_mb(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) >> 10


@contextmanager
def running(commands):
    with ExitStack() as stack:
        processes = {}
        for name, command in commands.items():
            # Linux shares the processor by session, and these must not wait for each other.
            processes[name] = stack.enter_context(subprocess.Popen(command, start_new_session=True))
            stack.callback(processes[name].kill)
        yield processes


def ms_a_second(processes, seconds=ROUND_S, settle_s=20):
    time.sleep(settle_s)
    before = {name: cpu_s(process) for name, process in processes.items()}
    time.sleep(seconds)
    assert all(process.poll() is None for process in processes.values())
    return {name: 1000 * (cpu_s(p) - before[name]) / seconds for name, p in processes.items()}


def ended(messages):
    return [v for m in list(messages.queue) if (v := json.loads(m.payload))["phase"] == "ended"]


def report(name, ours, theirs, note=""):
    print(f"\n{name}: {ours:.1f} against {theirs:.1f} ms a second, {ours / theirs:.2f}{note}")


@pytest.mark.parametrize(("noise", "rows", "scene"), list(product((NOISY, CLEAN), SIZES, PARTS)))
def test_from_a_file(clips, door, mosquitto, noise, rows, scene):
    """From start to exit."""
    rounds = 15 if rows == 360 else 3
    clip = footage.clip(clips, scene, rows, rounds, noise=noise)
    visits = mosquitto.subscribe("edgegait/d/visit")
    commands = [*RUN, *door("d", clip, TREE * (scene == "tree"))], decoding(clip)
    ours, theirs = (1000 * cpu_s_of(command) / (rounds * ROUND_S) for command in commands)
    clip.unlink()
    report(f"file, noise {noise}, {rows}p, {scene}", ours, theirs)
    assert len(ended(visits)) == rounds * (scene == "walker")


@pytest.mark.parametrize("noise", [NOISY, CLEAN])
def test_from_rtsp(clips, door, mosquitto, tmp_path, noise):
    """All at the same time, for 66 s after start-up."""
    played = {f"{s}{r}": footage.clip(clips, s, r, noise=noise) for r, s in product(SIZES, PARTS)}
    server, commands = Rtsp(tmp_path, played), {}
    visits = mosquitto.subscribe("edgegait/+/visit")
    for name in played:
        url = server.url_of(name)
        commands[name] = [*RUN, *door(name, url, TREE * name.startswith("tree"))]
        commands[name, "ffmpeg"] = decoding(url)
    with server, running(commands) as processes:
        spent = ms_a_second(processes)
        for name in played:
            memory = f"; {peak_mb(processes[name])} MB"
            report(f"RTSP, noise {noise}, {name}", spent[name], spent[name, "ffmpeg"], memory)
    assert {visit["device"] for visit in ended(visits)} == {"walker360", "walker1080"}


def test_every_kind_of_source_with_faces(clips, door, mosquitto, faces, tmp_path):
    """A walker for 5% of the time. Files play at their own pace; MJPEG is read as from USB."""
    played = {f"r{rows}": footage.clip(clips, "walker", rows) for rows in SIZES}
    mjpeg = footage.clip(clips, "walker", 1080, codec="mjpeg")
    server, visits = Rtsp(tmp_path, played), mosquitto.subscribe("edgegait/+/visit")
    small, large = map(server.url_of, played)
    pattern = (
        "videotestsrc is-live=true pattern=black ! video/x-raw,framerate=30/1,width=1280,height=720"
    )
    commands = {
        "small": [*RUN, *door("small", small)],
        "large": [*RUN, *door("large", large)],
        "both": [*RUN, *door("both", small, f'face_source = "{large}"')],
        "mjpeg": [*RUN, "--loop", *door("mjpeg", mjpeg)],
        "mjpeg, no faces": [*RUN, "--loop", *door("plain", mjpeg)],
        "GStreamer, empty": [*RUN, *door("gst", f"gst:{pattern}")],
        "ffmpeg, small": decoding(small),
        "ffmpeg, large": decoding(large),
        "ffmpeg, mjpeg": [*decoding(mjpeg)[:2], "-re", "-stream_loop", "-1", *decoding(mjpeg)[2:]],
    }
    shutil.rmtree(tmp_path / "plain/faces")
    with server, running(commands) as processes:
        for name, spent in ms_a_second(processes).items():
            print(f"\n{name}: {spent:.1f} ms a second; {peak_mb(processes[name])} MB")
    assert len({visit["device"] for visit in ended(visits)}) == 5


@pytest.fixture
def played(clips, home, edgegait, tmp_path):
    """Streams whose walks begin 0.2 s apart in the key-frame interval."""
    streams = {}
    for rows, is_constant in (360, False), (360, True), (1080, True):
        name = f"{'constant' if is_constant else 'variable'}{rows}"
        parts = [clips / f"{name}-{number}.mov" for number in range(WALKS)]
        for number, part in enumerate(parts):
            walk = replace(approach(1, 2), start_s=2 + number / 5)
            if not part.exists():
                footage.encode(footage.filmed([walk], 8), part, rows, constant=is_constant)
        streams[name] = footage.joined(parts, tmp_path / f"{name}.mov")
    # The walker is enrolled from this camera, so that each walk is decided as early as it can be.
    enrolled = clips / "variable360-0.mov", clips / "constant360-5.mov"
    assert edgegait("enrol", "one", *enrolled, "--consent=identity").code == 0
    return streams


def report_delays(name, ours, theirs):
    delays = [min((our - their for our in ours), key=abs) for their in theirs]
    print(
        f"\n{name}, {len(delays)} walks: later by a median {np.median(delays):.2f} s, 95th"
        f" percentile {np.quantile(delays, 0.95):.2f} s, most {max(delays):.2f} s"
    )
    assert len(delays) >= WALKS / 2


def decision_times(home, path, *, gated):
    """By a clock that waits for each packet, and otherwise advances by the CPU time used."""
    source, lead_s, times = open_source(str(path)), -math.inf, {}
    packets = source.packets()

    def arriving():
        nonlocal lead_s
        for packet in packets:
            lead_s = max(lead_s, packet.seconds - time.thread_time())
            yield packet

    source.packets = arriving
    with closing(Pipeline.open(shutil.copytree(home, path.with_suffix(f".{gated}")))) as pipeline:
        feed = Feed(source, pipeline.settings, viewer=pipeline)
        feed.every_frame = not gated
        for visit in (v for taken in feed for v in pipeline.process(*taken)):
            if visit.phase == "decided":
                times.setdefault(visit.id, time.thread_time() + lead_s)
    return times.values()


def test_the_delay_with_a_core_to_itself(played, home):
    """Simulated, so that other programs do not count. It leaves out the reading in batches."""
    for name, path in played.items():
        report_delays(name, *(decision_times(home, path, gated=gated) for gated in (True, False)))


def test_how_much_later_the_decision_comes(played, door, mosquitto, tmp_path):
    """Two services watch each stream."""
    server, messages = Rtsp(tmp_path, played), mosquitto.subscribe("edgegait/+/visit")
    commands = {
        device: [*run, *door(device, server.url_of(name))]
        for name in played
        for device, run in ((name, RUN), (f"{name}-all", RUN_UNGATED))
    }
    with server, running(commands):
        time.sleep(16)
        began = time.monotonic()
        time.sleep(2 * 8 * WALKS)
        finished = time.monotonic()
        time.sleep(3)
    firsts = {}
    for message in list(messages.queue):
        if (visit := json.loads(message.payload))["phase"] == "decided":
            firsts.setdefault(visit["device"], {}).setdefault(visit["id"], message.timestamp)
    for name in played:
        theirs = [t for t in firsts[f"{name}-all"].values() if began < t < finished]
        report_delays(name, firsts[name].values(), theirs)
