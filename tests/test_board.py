"""doctor, bench, the watchdog, and what a run touches."""

import os
import re
import select
import socket
import subprocess
import sys

import pytest

from edgegait.capture.feed import Feed
from edgegait.config import Settings
from tests.conftest import free_port, needs


def findings(edgegait, *words):
    result = edgegait("doctor", "--json", *words)
    found = {line["check"]: line for line in result.lines}
    assert result.code == any(line["outcome"] == "fail" for line in found.values())
    assert all(line["remedy"] for line in found.values() if line["outcome"] == "fail")
    return found


def test_doctor_passes_a_working_door_and_says_that_it_has_no_faces(
    edgegait, home, clip, mosquitto
):
    found = findings(edgegait, "--source", clip(1, 2), "--broker", mosquitto.start().url)
    assert {
        "camera",
        "frame rate",
        "gait model",
        "runtime",
        "disk",
        "broker login",
        "publish rights",
    } <= {check for check, line in found.items() if line["outcome"] == "ok"}
    assert "gait alone" in found["face models"]["text"]


def test_doctor_names_each_fault(edgegait, folder, mosquitto, tmp_path):
    def failed(*words):
        return {
            check for check, line in findings(edgegait, *words).items() if line["outcome"] == "fail"
        }

    (tmp_path / "acl").write_text("topic read #\n")
    mosquitto.start("allow_anonymous true", f"acl_file {tmp_path / 'acl'}")
    (folder / "config.toml").write_text(
        'runtime = "tensorrt"\nfolder_fps = 5\nface_models = "none"'
    )
    dark = tmp_path / "dark"
    dark.mkdir()
    for index in range(3):
        (dark / f"{index}.pgm").write_bytes(b"P5 64 64 255\n" + bytes(64 * 64))
    assert failed("--source", dark, "--broker", mosquitto.url) == {
        "camera",
        "frame rate",
        "runtime",
        "face models",
        "publish rights",
    }
    assert {"camera", "broker login"} <= failed("--broker", f"mqtt://127.0.0.1:{free_port()}")
    (folder / "config.toml").write_text("colour = 1")
    assert failed() == {"settings"}


def test_bench_accounts_for_the_time_and_names_the_runtimes_that_ran(edgegait, home):
    (home / "config.toml").write_text('runtime = "cuda"')
    (report,) = edgegait("bench", "--json").lines
    assert sum(report["stages_ms"].values()) == pytest.approx(report["frame_ms"], abs=0.01)
    assert all(report["stages_ms"][stage] > 0 for stage in ("background", "masks", "gait network"))
    assert (report["runtime"], set(report["network_ms"])) == ("cpu", {"cpu", "litert"})


def test_bench_saves_a_runtime_that_is_clearly_faster(edgegait, folder, empty_scene, monkeypatch):
    monkeypatch.setattr("edgegait.cli.bench._timed_runtimes", lambda *_: {"cpu": 2, "litert": 1})
    assert "--save" in edgegait("bench", empty_scene).out
    assert Settings.load(folder).runtime == "cpu"
    edgegait("bench", empty_scene, "--save")
    assert edgegait("bench", empty_scene, "--json").lines[0]["runtime"] == "litert"


@pytest.mark.parametrize("is_stuck", [False, True])
def test_systemd_is_fed_unless_the_camera_is_stuck(
    edgegait, empty_scene, tmp_path, monkeypatch, is_stuck
):
    monkeypatch.setattr(Feed, "is_stuck", is_stuck)
    monkeypatch.setenv("NOTIFY_SOCKET", f"@edgegait-test-{os.getpid()}")
    monkeypatch.setenv("EDGEGAIT_HEARTBEAT", str(tmp_path / "alive"))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0edgegait-test-{os.getpid()}")
        assert edgegait("run", "--source", empty_scene).code == 0
        heard = systemd.recv(99).split() if select.select([systemd], [], [], 0)[0] else []
    assert heard == ([] if is_stuck else [b"READY=1", b"WATCHDOG=1"])
    assert (tmp_path / "alive").exists() != is_stuck


def test_a_run_writes_nothing_at_home_and_connects_only_to_its_broker(
    home, clip, mosquitto, tmp_path
):
    (fresh := tmp_path / "home").mkdir()
    environment = {"PATH": os.environ["PATH"], "HOME": str(fresh), "EDGEGAIT_DATA_DIR": str(home)}
    trace = [
        needs("strace"),
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=connect,sendto,sendmsg,sendmmsg,listen",
        "-o",
        tmp_path / "calls",
    ]
    run = ["-m", "edgegait", "run", "--source", clip(1, 2), "--broker", mosquitto.start().url]
    subprocess.run([*trace, sys.executable, *run], env=environment, check=True)
    calls = (tmp_path / "calls").read_text()
    # paho wakes its own thread through a loopback connection to itself.
    assert set(re.findall(r'inet_(?:addr|pton)\([^"]*"([^"]+)"', calls)) == {"127.0.0.1"}
    ports = set(re.findall(r"htons\((\d+)\)", calls))
    assert str(mosquitto.port) in ports and len(ports) - 1 <= calls.count("listen(")
    assert list(fresh.iterdir()) == []
