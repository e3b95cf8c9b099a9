"""The command `demo`, which takes rendered walkers through the real commands and a real broker."""

from __future__ import annotations

import asyncio
import logging
import socket
import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from amqtt.broker import Broker
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from edgegait.cli.main import main
from edgegait.errors import EdgegaitError
from edgegait.mqtt.topics import Topics
from edgegait.synthetic.doorway import DOORWAY, STRANGER, approach

_HOUSEHOLD = {"walker-1": 1, "walker-2": 2, "walker-3": 3}
_FPS = 20
_LOOPBACK = "127.0.0.1"


def demo(options: Namespace) -> None:
    with TemporaryDirectory() as temporary, _broker() as port:
        folder = Path(temporary)

        def command(*words: object) -> None:
            if main(["--data-dir", temporary, *map(str, words)]):
                raise EdgegaitError(f"the demo failed at `{words[0]}`")

        (folder / "config.toml").write_text('mqtt_version = "3.1.1"  # all that amqtt speaks\n')
        print("Enrolling three rendered people, from two walks each:")
        for name, person in _HOUSEHOLD.items():
            clips = [
                DOORWAY.save([approach(person, take)], folder / f"{take}.mp4", _FPS)
                for take in (0, 1)
            ]
            command("enrol", name, *clips, "--consent", "identity")
        callers = [approach(person, 2) for person in (2, STRANGER, 1, 3)]
        walks = [replace(walk, start_s=0.6 + 6 * turn) for turn, walk in enumerate(callers)]
        video = DOORWAY.save(walks, folder / "door.mp4", _FPS)
        print(
            "\nNow walker-2, a stranger, walker-1 and walker-3 come to the door. A subscriber"
            " receives:"
        )
        with _subscriber(port):
            command(
                "run",
                "--source",
                video,
                "--broker",
                f"mqtt://{_LOOPBACK}:{port}",
                "--device",
                "demo",
            )
        print("\nThe same walks through `identify`:")
        command("identify", video, "--annotate", options.video)
    print(f"\nAnnotated video: {options.video}")


@contextmanager
def _broker() -> Iterator[int]:
    with socket.create_server((_LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]

    async def start() -> Broker:
        anyone = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
        broker = Broker(
            {
                "listeners": {"default": {"type": "tcp", "bind": f"{_LOOPBACK}:{port}"}},
                "plugins": anyone,
            }
        )
        await broker.start()
        return broker

    logging.getLogger("amqtt").setLevel(logging.CRITICAL)
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    broker = asyncio.run_coroutine_threadsafe(start(), loop).result()
    try:
        yield port
    finally:
        asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result()
        loop.call_soon_threadsafe(loop.stop)


@contextmanager
def _subscriber(port: int) -> Iterator[None]:
    subscribed, offline = threading.Event(), threading.Event()

    def show(_client: Client, _data: object, message: MQTTMessage) -> None:
        print(message.topic, message.payload.decode(), flush=True)
        if message.payload == b"offline":
            offline.set()

    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message, client.on_subscribe = show, lambda *_: subscribed.set()
    client.connect(_LOOPBACK, port)
    client.subscribe([(Topics("demo")(name), 1) for name in ("visit", "availability")])
    client.loop_start()
    subscribed.wait(5)
    try:
        yield
        offline.wait(5)
    finally:
        client.disconnect()
        client.loop_stop()
