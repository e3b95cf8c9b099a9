import threading
from collections import deque

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgegait import InputError
from edgegait.capture.packets import Packet, PacketRing
from edgegait.capture.ring import FrameRing


def frame(value, side=4):
    return np.full((side, side), value, np.uint8)


@given(st.lists(st.booleans(), max_size=60), st.integers(2, 5))
def test_a_live_ring_drops_and_counts_the_oldest_frames_but_never_the_lent_one(puts, slots):
    ring, model, dropped, lent = FrameRing(16 * slots, live=True), deque(), 0, None
    for number, put in enumerate(puts):
        if put:
            ring.put(frame(number), number)
            model.append(number)
            if len(model) + (lent is not None) > slots:
                model.popleft()
                dropped += 1
        else:
            lent = ring.get(0)
            assert (lent and lent[1]) == (model.popleft() if model else None)
        assert ring.dropped == dropped
        assert lent is None or (lent[0] == lent[1]).all()


@given(st.lists(st.sampled_from([2, 4, 5]), max_size=40))
def test_a_file_loses_no_frame_even_as_its_size_changes(sides):
    ring = FrameRing(64, live=False)

    def write():
        for number, side in enumerate(sides):
            ring.put(frame(number, side), number)
        ring.close()

    threading.Thread(target=write, daemon=True).start()
    read = [(pixels.tolist(), seconds) for pixels, seconds, _ in iter(lambda: ring.get(5), None)]
    assert read == [(frame(number, side).tolist(), number) for number, side in enumerate(sides)]


def test_a_ring_too_small_for_two_frames_names_the_setting():
    with pytest.raises(InputError, match="buffer_mb"):
        FrameRing(20, live=True).put(frame(0), 0)


def test_only_the_newest_frames_keep_their_detail():
    ring = FrameRing(16 * 8, live=True)
    for number in range(6):
        ring.put(frame(number), number, frame(number, 8))
    assert [ring.get(0)[2] is not None for _ in range(6)] == [False] * 3 + [True] * 3


@given(st.lists(st.none() | st.tuples(st.booleans(), st.integers(1, 60), st.floats(0, 2))))
def test_packets_stay_within_bounds_and_go_on_from_a_key_frame_after_a_loss(steps):
    ring, now, put, got = PacketRing(100), 0, [], []
    for step in steps:
        if step:
            now += step[2]
            put.append(Packet(now, len(put), step[0], step[1], None))
            ring.put(put[-1], now)
        elif packet := ring.get(0):
            got.append(packet)
    left = list(iter(lambda: ring.get(0), None))
    assert sum(packet.size for packet in left) <= 100
    assert all(now - packet.data <= 5 for packet in left)
    got += left
    assert len(got) + ring.dropped == len(put)
    for before, packet in zip([-1, *(p.seconds for p in got)], got, strict=False):
        assert packet.seconds == before + 1 or (packet.seconds > before and packet.is_key)
