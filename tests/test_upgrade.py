"""What the first release stored opens today, and a door that runs it takes today's wheel."""

import json
import os
import signal
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import get_args

import pytest

from edgegait.config import Settings
from edgegait.events import Reason
from edgegait.fleet.operator.fleet import Fleet
from edgegait.mqtt.outbox import Outbox
from edgegait.storage.damage import damaged_files
from tests.conftest import HOUSEHOLD, eventually, free_port, needs
from tests.fleet_rig import names, wheel
from tests.test_damage import VISIT

RELEASE = "79685b206076ecec39de33c3fadfe05927888ff4"
COMMANDS = """
import json, sys
from edgegait import service
from edgegait.cli.main import main
service._PATIENCE_S = 0
for words in json.loads(sys.argv[1]):
    assert main(words) == (words[0] == "run"), words  # `run` finds no broker
"""


class Release:
    """The release as its wheel lays it out, from this repository's history."""

    def __init__(self, site):
        archive = [needs("git"), "-C", Path(__file__).parents[1], "archive", RELEASE]
        tar = subprocess.check_output([*archive, "edgegait", "models"])
        subprocess.run(["tar", "-x", "-C", site], input=tar, check=True)
        (site / "models").rename(site / "edgegait/models")
        self.site = site

    def start(self, *arguments, **options):
        """Python looks in its working folder first, and so finds the release."""
        return subprocess.Popen([sys.executable, *map(str, arguments)], cwd=self.site, **options)

    def python(self, script, argument):
        with self.start("-c", script, argument, stdout=subprocess.PIPE, text=True) as process:
            output = process.communicate()[0]
        assert process.returncode == 0
        return output

    def __call__(self, *commands):
        return self.python(COMMANDS, json.dumps(commands, default=str))


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    return Release(tmp_path_factory.mktemp("release"))


def enrolments(clip, *more):
    return [
        ["enrol", name, clip(person, 0), clip(person, 1), *more]
        for name, person in HOUSEHOLD.items()
    ]


def test_a_doors_people_and_visits_open_whole_in_both_directions(
    released, edgegait, folder, faces, clip, photo, mosquitto, empty_scene
):
    (folder / "config.toml").write_text('device = "door"\nlearn_clothes_days = 3')
    consent = "--consent=identity,health,custom"
    before = released(
        *enrolments(clip, consent, "--until=2999-01-01"),
        *(["enrol", name, photo(person), consent] for name, person in HOUSEHOLD.items()),
        ["run", "--source", clip(1, 2), "--broker", f"mqtt://127.0.0.1:{free_port()}"],
        ["people", "--json"],
    )
    stored = [json.loads(line) for line in before.splitlines()[-2:]]
    assert [(len(p["walks"]), p["photos"], len(p["consents"])) for p in stored] == [(2, 1, 3)] * 2
    for old, new in zip(stored, edgegait("people", "--json").lines, strict=True):
        assert {key: new[key] for key in old} == old
    for source in clip(2, 2), photo(2):
        assert edgegait("identify", source, "--json").lines[0]["person"] == "Zoë / #2+"
    visits = mosquitto.start().subscribe("edgegait/door/visit")
    assert edgegait("run", "--source", empty_scene, "--broker", mosquitto.url).code == 0
    late = json.loads(visits.get(timeout=5).payload)
    assert (late["person"], late["delayed"], "cadence" in late["traits"]) == ("one", True, True)
    assert json.loads(mosquitto.retained("#")["edgegait/door/state"])["last_person"] == "one"

    with closing(Outbox(folder)) as outbox:
        for reason in reversed(get_args(Reason)):
            outbox.add(replace(VISIT, status="undetermined", person=None, reason=reason))
        assert outbox.oldest()[1].reason == get_args(Reason)[-1]
    drain = """
import pathlib, sys
from edgegait.cli.main import main
from edgegait.mqtt.outbox import Outbox
outbox = Outbox(pathlib.Path(sys.argv[1]))
while entry := outbox.oldest():
    print(entry[1].status)
    outbox.remove(entry[0])
main(["people", "--json"])"""
    *statuses, one, other = released.python(drain, folder).splitlines()
    assert statuses == ["undetermined"] * len(get_args(Reason))
    assert [json.loads(one), json.loads(other)] == stored
    assert not damaged_files(folder)


def test_a_fleet_with_its_bundle_release_and_back_up_goes_on(released, rig, edgegait, clip):
    site, own, shared = (rig.root / name for name in ("site", "own.toml", "shared.toml"))
    own.write_text(f'broker = "{rig.mosquitto.url}"\nrotation = 90')
    shared.write_text("max_fps = 20")
    released(
        ["fleet", "init", site],
        *enrolments(clip, "--consent=identity", "--data-dir", site),
        *(["fleet", "add-door", site, door, "--config", own] for door in ("front", "back")),
        ["fleet", "release", site, "--config", shared],
        ["fleet", "backup", site, rig.root / "site.zip"],
    )
    assert edgegait("fleet", "restore", rig.root / "restored", rig.root / "site.zip").code == 0
    for name, fleet in ("front", site), ("back", rig.root / "restored"):
        rig.folder = fleet
        stop_serving = rig.serve()
        door = rig.board(name, site / f"doors/{name}.json")
        updater = rig.updater(door, test=lambda *_: None)
        assert updater.switched.wait(30)
        assert names(door) == sorted(HOUSEHOLD)
        assert (Settings.load(door).rotation, Settings.load(door).max_fps) == (90, 20)
        updater.hang_up(), stop_serving()
        assert edgegait("fleet", "release", rig.folder, "--config", shared).code == 0


def test_a_door_takes_todays_wheel_names_its_walker_and_can_roll_back(
    released, rig, edgegait, clip
):
    def runs(version):
        """Visits are heard only from when that version has said that it runs."""
        rig.until("door/stats", lambda stats: stats["version"] == version)
        return rig.until("door/visit", lambda visit: visit["person"] and not visit["delayed"])

    rig.folder, door, own = (rig.root / name for name in ("site", "door", "own.toml"))
    own.write_text(f'broker = "{rig.mosquitto.url}"\ntrial_s = 120')
    released(
        ["fleet", "init", rig.folder],
        *enrolments(clip, "--consent=identity", "--data-dir", rig.folder),
        ["fleet", "add-door", rig.folder, "door", "--config", own],
        ["join", rig.folder / "doors/door.json", "--data-dir", door],
    )
    rig.serve()
    words = "run", "--source", clip(1, 2), "--loop", "--data-dir", door
    supervisor = rig.enter_context(released.start("-m", "edgegait", *words))
    rig.callback(supervisor.terminate)
    eventually(lambda: not Fleet(rig.folder).pending(), 60)
    today = wheel(rig.root / "today.whl", {"__init__.py": '__version__ = "99"\n'})
    assert edgegait("fleet", "release", rig.folder, "--wheel", today).code == 0
    rig.installed("door", 1)
    assert runs("99")["person"] == "one"

    child = Path(f"/proc/{supervisor.pid}/task/{supervisor.pid}/children").read_text()
    os.kill(int(child), signal.SIGKILL)  # a crash within the trial
    assert rig.says("door", "rolled back")["installed_version"] == "0"
    assert runs("0.1.0")["person"] == "one"
    assert names(door) == sorted(HOUSEHOLD)
