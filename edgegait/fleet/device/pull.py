"""Fetches files from the fleet's server over MQTT, a chunk at a time."""

from __future__ import annotations

import queue
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress

import msgspec
from paho.mqtt.client import MQTTMessage

from edgegait.errors import InputError
from edgegait.fleet.protocol import Chunk, Pull, decode
from edgegait.mqtt.link import Link
from edgegait.mqtt.topics import Topics
from edgegait.updates.download import MissingError, PullError

_WAITS_S = (2, 4, 8, 16, 30)


class Puller:
    def __init__(self, link: Link, device: str) -> None:
        self._link, self._topic = link, Topics(device)("pull")
        self._answers: queue.Queue[bytes] = queue.Queue(8)
        self._closed = False
        link.listen(Topics(device)("chunk"), self._on_chunk)

    def close(self) -> None:
        """End any download, from another thread."""
        self._closed = True
        with suppress(queue.Full):
            self._answers.put_nowait(b"")

    def chunks(self, path: str, offset: int = 0) -> Iterator[bytes]:
        """A lost chunk is asked for again, so a download outlasts a broken connection."""
        while True:
            chunk = self._ask(Pull(uuid.uuid4().hex, path, offset))
            if chunk.status == "missing":
                raise MissingError(f"the fleet's server has no {path}")
            if chunk.status == "refused":
                raise PullError(chunk.reason)
            if chunk.status == "more" and not chunk.data:
                raise PullError("the download is endless")
            yield chunk.data
            if chunk.status == "last":
                return
            offset += len(chunk.data)

    def whole(self, path: str, limit: int) -> bytes:
        content = bytearray()
        for data in self.chunks(path):
            content += data
            if len(content) > limit:
                raise PullError("the download is larger than allowed")
        return bytes(content)

    def _ask(self, pull: Pull) -> Chunk:
        for wait_s in _WAITS_S:
            self._link.post(self._topic, msgspec.json.encode(pull), wait_s)
            deadline = time.monotonic() + wait_s
            while (left_s := deadline - time.monotonic()) > 0:
                if self._closed:
                    raise PullError("the service is stopping")
                with suppress(queue.Empty, InputError):
                    chunk = decode(self._answers.get(timeout=left_s), Chunk, binary=True)
                    if chunk.id == pull.id:
                        return chunk
        raise PullError("the fleet's server does not answer")

    def _on_chunk(self, message: MQTTMessage) -> None:
        with suppress(queue.Full):
            self._answers.put_nowait(bytes(message.payload))
