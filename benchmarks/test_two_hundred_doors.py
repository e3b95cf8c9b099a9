"""200 doors, as threads with the real link and updater, take a model from one server."""

import resource
import time

from edgegait.compute.runtime import shipped
from edgegait.fleet.operator.server import Server
from edgegait.gait.network import GaitModel
from edgegait.storage.slots import Slots

DOORS = 200


def test_every_door_takes_a_model(rig, edgegait):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    servers = []

    def counted(*arguments):
        servers.append(Server(*arguments))
        return servers[0]

    def loads(_folder, slot, _limit_s):
        """The full self-test takes each board seconds of its own processor."""
        assert GaitModel.load(slot / "model.onnx").name

    doors = [rig.board(f"door-{number}") for number in range(DOORS)]
    rig.serve(counted)
    updaters = [rig.updater(door, test=loads) for door in doors]
    while rig.fleet.pending():
        time.sleep(0.5)
    start, sent = time.monotonic(), servers[0].bytes_sent
    edgegait("fleet", "release", rig.folder, "--model", shipped("gait.onnx"))
    assert all(updater.switched.wait(300) for updater in updaters)
    megabytes, model = (servers[0].bytes_sent - sent) / 1e6, shipped("gait.onnx").read_bytes()
    print(
        f"\n{DOORS} doors: {time.monotonic() - start:.0f} s and {megabytes:.0f} MB for a model of"
        f" {len(model) / 1e6:.2f} MB"
    )
    assert all((Slots(door).active / "model.onnx").read_bytes() == model for door in doors)
