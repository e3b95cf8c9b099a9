"""200 SIGKILLs, broker restarts, cut connections and a damaged outbox, as visits end."""

import json
import os
import random
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress

from tests.conftest import DAMAGES, damage, eventually

ROUNDS = 200
# The real outbox, link and delivery. Visits are made up, so that every round holds several.
DOOR = """
import itertools, os, pathlib, sys, time, uuid
from edgegait.config import Settings
from edgegait.events import Visit
from edgegait.mqtt import broker, delivery, link, outbox
from edgegait.roster.store import Roster
folder, count = pathlib.Path(sys.argv[1]), int(sys.argv[3])
link._FIRST_WAIT_S = link._LONGEST_WAIT_S = 0.05
line = link.Link(broker.Broker(Settings(broker=sys.argv[2]), folder), "door")
visits = delivery.Delivery(line, "door", outbox.Outbox(folder), Roster(folder))
line.start()
with (folder / "saved").open("a", buffering=1) as saved:
    for _ in range(count):
        name = uuid.uuid4().hex
        rest = dict(device="door", status="stranger", start_s=0, end_s=1)
        for phase in "decided", "ended":
            visits.send(Visit(id=name, phase=phase, **rest))
        print(name, file=saved)
        time.sleep(0.02)
line.close(20)
"""


class Cable:
    """A TCP relay on loopback whose connections can be cut."""

    def __init__(self, port):
        self._listener, self._ends = socket.create_server(("127.0.0.1", 0)), []
        self.url = f"mqtt://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, args=[port], daemon=True).start()

    def _accept(self, port):
        while near := self._listener.accept()[0]:
            try:
                far = socket.create_connection(("127.0.0.1", port))
            except OSError:
                near.close()
                continue
            self._ends += [near, far]
            for ends in (near, far), (far, near):
                ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._relay, args=ends, daemon=True).start()

    def _relay(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def cut(self):
        while self._ends:
            with suppress(OSError):
                self._ends.pop().shutdown(socket.SHUT_RDWR)


def test_no_saved_visit_is_lost(folder, mosquitto):
    settings = [
        "allow_anonymous true",
        "persistence true",
        f"persistence_location {folder}/",
        "max_queued_messages 0",
    ]
    mosquitto.start(*settings)
    listen = [
        "mosquitto_sub",
        "-h",
        "127.0.0.1",
        "-p",
        str(mosquitto.port),
        "-q",
        "1",
        "-c",
        "-i",
        "home",
        "-t",
        "edgegait/door/visit",
    ]
    subprocess.run([*listen, "-E"], check=True)
    cable, rng, blows = Cable(mosquitto.port), random.Random(0), Counter()
    (saved := folder / "saved").touch()

    def start(visits=10**9):
        return subprocess.Popen([sys.executable, "-c", DOOR, folder, cable.url, str(visits)])

    # Damage may take the visits that are in the file, and the one that is being written to it.
    door, outbox, doomed, in_flight = start(), folder / "outbox.db", set(), []
    for _ in range(ROUNDS):
        size = saved.stat().st_size
        eventually(lambda size=size: saved.stat().st_size > size)
        time.sleep(rng.uniform(0, 0.2))
        blows[blow := rng.choice(["SIGKILL", "broker restart", "cut", "damage"])] += 1
        if blow == "cut":
            cable.cut()
        elif blow == "damage":
            door.send_signal(signal.SIGSTOP)
            os.waitpid(door.pid, os.WUNTRACED)
            doomed |= {*re.findall(r'"id": "(\w{32})"', outbox.read_text("latin-1"))}
            in_flight.append(len(saved.read_text().split()))
            damage(outbox, rng.choice(DAMAGES))
            door.send_signal(signal.SIGCONT)
            eventually(lambda: len(saved.read_text().split()) > in_flight[-1] + 2)
        elif blow == "broker restart":
            mosquitto.stop(gently=True)
            mosquitto.start(*settings)
        else:
            door.kill(), door.wait()
            door = start()
    door.kill(), door.wait()
    start(visits=0).wait()
    heard = map(
        json.loads, subprocess.run([*listen, "-W", "8"], capture_output=True).stdout.splitlines()
    )
    ended = [visit["id"] for visit in heard if visit["phase"] == "ended"]
    once, expected = list(dict.fromkeys(ended)), saved.read_text().split()
    lost, doomed = {*expected} - {*once}, doomed | {expected[place] for place in in_flight}
    print(
        f"\n{dict(blows)}: {len(expected)} saved, {len(lost & doomed)} lost with a damaged file,"
        f" {len(lost - doomed)} lost otherwise, {len(ended) - len(once)} repeats"
    )
    assert lost <= doomed
    assert [name for name in once if name in {*expected}] == [n for n in expected if n not in lost]
