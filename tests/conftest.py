import json
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, Queue

import pytest
from hypothesis import settings
from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.publish import single

from edgegait.cli.main import main
from edgegait.synthetic.doorway import DOORWAY, approach

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

FPS = 15
HOUSEHOLD = {"one": 1, "Zoë / #2+": 2}


@pytest.fixture(scope="session")
def data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the public data sets in ../shared/data")
    return folder


MANIFEST = """detector = "face_detection_yunet_2023mar.onnx"
embedder = "MobileFaceNet.tflite"
mean = 127.5
scale = 128
threshold = 0.55
threshold_source = "pairs of faces that are in view together in ChokePoint"
"""


@pytest.fixture(scope="session")
def _face_models(data, pytestconfig):
    needs("npm")
    models = pytestconfig.cache.mkdir("face-models")
    subprocess.run([sys.executable, data.parent / "tools/get_test_models.py", models], check=True)
    return models


@pytest.fixture
def faces(folder, _face_models):
    """The data folder's face models."""
    models = shutil.copytree(_face_models, folder / "faces")
    (models / "manifest.toml").write_text(MANIFEST)
    return models


@pytest.fixture(scope="session")
def photo(data):
    def path(person, series=1, pan=0):
        return data / f"pointing04/person{person:02}/series{series}_tilt+0_pan{pan:+}.jpg"

    return path


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """A video of a rendered person's approach, made once."""
    folder = tmp_path_factory.mktemp("clips")

    def film(person, take):
        path = folder / f"{person}-{take}.mp4"
        return path if path.exists() else DOORWAY.save([approach(person, take)], path, FPS)

    return film


@pytest.fixture(scope="session")
def _enrolled(tmp_path_factory, clip):
    folder = tmp_path_factory.mktemp("enrolled")
    for name, person in HOUSEHOLD.items():
        clips = [str(clip(person, take)) for take in (0, 1)]
        assert main(["enrol", name, *clips, "--consent=identity", f"--data-dir={folder}"]) == 0
    return folder


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty data folder, which the commands use."""
    monkeypatch.setenv("EDGEGAIT_DATA_DIR", str(tmp_path / "data"))
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


@pytest.fixture
def home(folder, _enrolled):
    """The data folder, with the household enrolled."""
    return shutil.copytree(_enrolled, folder, dirs_exist_ok=True)


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def refused(self, cause):
        return self.code != 0 and len(self.err.splitlines()) == 1 and cause in self.err


@pytest.fixture
def edgegait(capfd):
    def command(*words):
        capfd.readouterr()
        try:
            code = main([str(word) for word in words])
        except SystemExit as exit_:
            code = exit_.code
        return Result(code, *capfd.readouterr())

    return command


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


DAMAGES = "first page zeroed", "emptied", "cut in half"


def damage(path, kind):
    """Damage a file in place, as a failing card would."""
    size = path.stat().st_size
    with path.open("r+b") as file:
        if kind == "first page zeroed":
            file.write(bytes(min(size, 4096)))
        else:
            file.truncate(0 if kind == "emptied" else size // 2)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def needs(program):
    return shutil.which(program) or pytest.skip(f"needs {program}")


@contextmanager
def service(*words):
    command = [sys.executable, "-m", "edgegait", "run", *map(str, words)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


class Mosquitto:
    def __init__(self, program, folder):
        self.port, self.folder = free_port(), folder
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._program, self._process, self._clients = program, None, []

    def start(self, *lines):
        config = self.folder / "mosquitto.conf"
        lines = lines or ["allow_anonymous true"]
        config.write_text("\n".join(["user root", f"listener {self.port} 127.0.0.1", *lines, ""]))
        self._process = subprocess.Popen([self._program, "-c", config], stderr=subprocess.DEVNULL)
        eventually(lambda: listens(self.port))
        return self

    def subscribe(self, topic):
        messages, ready = Queue(), Queue()
        client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5)
        client.on_message = lambda _c, _u, message: messages.put(message)
        client.on_subscribe = lambda *_: ready.put(True)
        client.connect("127.0.0.1", self.port)
        client.subscribe(topic, qos=1)
        client.loop_start()
        self._clients.append(client)
        ready.get(timeout=10)
        return messages

    def retained(self, topic):
        messages, found = self.subscribe(topic), {}
        with suppress(Empty):
            while (message := messages.get(timeout=1)).retain:
                found[message.topic] = message.payload
        return found

    def publish(self, topic, payload, retain=False):
        single(topic, payload, 1, retain, "127.0.0.1", self.port)

    def stop(self, gently=False):
        while self._clients:
            self._clients.pop().disconnect()
        if self._process:
            self._process.terminate() if gently else self._process.kill()
            self._process.wait()


@pytest.fixture
def mosquitto(tmp_path):
    """A real broker on loopback, not yet started."""
    program = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")
    if not program:
        pytest.skip("needs Mosquitto")
    broker = Mosquitto(program, tmp_path)
    yield broker
    broker.stop()


@pytest.fixture
def rig(tmp_path, mosquitto):
    from tests.fleet_rig import Rig  # which imports this file

    with Rig(tmp_path, mosquitto.start()) as made:
        yield made


@pytest.fixture(scope="session")
def empty_scene(tmp_path_factory):
    return DOORWAY.save([], tmp_path_factory.mktemp("clips") / "empty.mp4", FPS)
