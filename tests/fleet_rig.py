"""A fleet with a real server, and doors that run as real processes or as bare updaters."""

import json
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack, closing
from pathlib import Path
from zipfile import ZipFile

import edgegait
from edgegait.compute.runtime import shipped
from edgegait.config import Settings
from edgegait.fleet.device.joining import join, membership
from edgegait.fleet.device.updater import Updater
from edgegait.fleet.operator.fleet import Fleet
from edgegait.fleet.operator.server import Server
from edgegait.fleet.protocol import Bundle
from edgegait.mqtt.broker import Broker
from edgegait.mqtt.link import Link
from edgegait.roster.store import Roster
from edgegait.storage.files import read_json
from edgegait.storage.state import StateStore
from tests.conftest import eventually


def wheel(path, appended=None):
    """The package as it is now, with text added to some of its files."""
    package = Path(edgegait.__file__).parent
    with ZipFile(path, "w") as archive:
        for file in package.rglob("*.py"):
            name = str(file.relative_to(package))
            archive.writestr(f"edgegait/{name}", file.read_text() + (appended or {}).get(name, ""))
        for model in shipped("").iterdir():
            if model.is_file() and model.name not in ("gait.tflite", "gait-rendered.onnx"):
                archive.write(model, f"edgegait/models/{model.name}")
    return path


def names(folder):
    with closing(Roster(folder)) as roster:
        return sorted(roster.names().values())


class Rig(ExitStack):
    def __init__(self, root, mosquitto):
        super().__init__()
        self.root, self.mosquitto, self.folder = root, mosquitto, root / "fleet"
        self.fleet = Fleet.create(self.folder)

    def serve(self, kind=Server):
        fleet = Fleet(self.folder)
        server = kind(fleet, fleet.broker(self.mosquitto.url))
        (thread := threading.Thread(target=server.run)).start()

        def stop():
            server.stop()
            thread.join()

        self.callback(stop)
        return stop

    def board(self, name, bundle=None, like=None):
        folder = self.root / name
        shutil.copytree(like, folder) if like else folder.mkdir()
        bundle = bundle or self.fleet.add_door(name, {"broker": self.mosquitto.url, "trial_s": 6})
        join(folder, read_json(bundle, Bundle))
        return folder

    def updater(self, folder, **options):
        """A door without a camera or a supervisor."""
        settings = Settings.load(folder)
        link = Link(Broker(settings, folder), settings.device)
        updater = Updater(folder, settings, membership(folder), link, StateStore(folder), **options)
        updater.start()
        link.start()
        updater.hang_up = lambda: (updater.close(), link.close(1))
        self.callback(updater.hang_up)
        return updater

    def run(self, folder, source):
        words = ["run", "--source", source, "--loop", "--data-dir", folder]
        process = self.enter_context(subprocess.Popen([sys.executable, "-m", "edgegait", *words]))
        self.callback(process.terminate)
        return process

    def until(self, topic, condition, seconds=60):
        """The first JSON message on a door's topic, retained or new, that meets the condition."""
        messages = self.mosquitto.subscribe(f"edgegait/{topic}")

        def found():
            while not messages.empty():
                if condition(message := json.loads(messages.get().payload)):
                    return message
            return None

        return eventually(found, seconds)

    def installed(self, door, number):
        return self.until(
            f"{door}/update",
            lambda u: u["installed_version"] == str(number) and not u["in_progress"],
        )

    def says(self, door, words):
        return self.until(f"{door}/update", lambda u: words in u["release_summary"])
