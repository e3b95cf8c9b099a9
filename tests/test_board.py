"""doctor, bench, the watchdog, and what a run touches."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from edgegait.config import Settings
from edgegait.service import health
from tests.conftest import free_port, needs, service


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


def test_systemd_and_the_containers_health_check_are_fed(empty_scene, tmp_path, monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", f"@edgegait-test-{os.getpid()}")
    monkeypatch.setenv("EDGEGAIT_HEARTBEAT", str(tmp_path / "alive"))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0edgegait-test-{os.getpid()}")
        systemd.settimeout(30)
        with service("--source", empty_scene, "--loop"):
            assert systemd.recv(99).split() == [b"READY=1", b"WATCHDOG=1"]
    assert (tmp_path / "alive").exists()


FAULTS = {
    "driver has hung": "Feed.is_stuck = True; atexit.register(time.sleep, 99)",
    "Timeout": "Health.see = lambda *_: watchdog.Watchdog().feed() or time.sleep(99)",
    "ZeroDivisionError": "Delivery.send_oldest = lambda *_: 1 / 0",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_hang_or_a_dead_thread_ends_the_service(empty_scene, mosquitto, fault):
    script = f"""
import atexit, sys, time
from edgegait.capture.feed import Feed
from edgegait.cli.main import main
from edgegait.mqtt.delivery import Delivery
from edgegait.service import watchdog
from edgegait.service.health import Health
watchdog._LIMIT_S = watchdog._TO_EXIT_S = 4
{FAULTS[fault]}
sys.exit(main())"""
    words = "run", "--source", empty_scene, "--loop", "--broker", mosquitto.start().url
    done = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, timeout=60)
    assert done.returncode == 1 and fault.encode() in done.stderr


def test_the_unit_follows_a_jetsons_camera_daemon():
    unit = (Path(__file__).parents[1] / "firmware_scripts/edgegait.service").read_text()
    assert re.search("^After=.*nvargus-daemon", unit, re.MULTILINE)
    assert not re.search("^(PrivateTmp|BindPaths)=", unit, re.MULTILINE)


@pytest.mark.parametrize("bus", ["soc", "soc@107c000000"])
def test_throttling_is_read_on_a_pi_4_and_a_pi_5(tmp_path, monkeypatch, bus):
    (firmware := tmp_path / bus / f"{bus}:firmware").mkdir(parents=True)
    (firmware / "get_throttled").write_text("50005\n")
    monkeypatch.setattr(health, "_PLATFORM", tmp_path)
    assert health.is_throttled() is True


def test_doctor_explains_a_broker_like_home_assistants(edgegait, mosquitto):
    mosquitto.start("allow_anonymous false")
    for broker, remedy in [
        (f"127.0.0.1:{free_port()}", "mqtt://127.0.0.1"),
        (f"127.0.0.1:{mosquitto.port}", "mqtt://127.0.0.1"),
        (mosquitto.url, "no anonymous login"),
    ]:
        assert remedy in findings(edgegait, "--broker", broker)["broker login"]["remedy"]


@pytest.mark.parametrize("file", ["outbox.db", "notes.db"])
def test_a_damaged_side_file_is_found_and_stops_no_visit(edgegait, home, clip, mosquitto, file):
    (home / file).write_bytes(bytes(8192))
    assert file in findings(edgegait)["state files"]["text"]
    visits = mosquitto.start().subscribe("edgegait/door/visit")
    assert (
        edgegait("run", "--source", clip(1, 2), "--broker", mosquitto.url, "--device=door").code
        == 0
    )
    assert b'"one"' in visits.get(timeout=5).payload
    assert file.encode() in mosquitto.retained("edgegait/door/stats")["edgegait/door/stats"]
    assert "set aside" in findings(edgegait)["state files"]["text"]


def test_doctor_says_who_holds_back_the_stranger_alarm(edgegait, home, faces, photo):
    edgegait("enrol", "seated", photo(1), "--consent=identity")
    found = findings(edgegait)
    assert found["walks"]["text"].startswith("no walk of seated, which")
    assert found["photos"]["text"].startswith("no photo of one, Zoë / #2+, which")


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
