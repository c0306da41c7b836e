import numpy as np
import pytest

from hushgate.capture.live import feed, r30x
from hushgate.errors import SiteError, UsageError
from tests.agent.capture.live.waiting import PATIENCE, fault, opened, recovered
from tests.simulators.r30x import START, SimulatedReader, packet


def picture(size=(256, 288), seed=0):
    levels = np.random.default_rng(seed).integers(16, size=size[::-1], dtype=np.uint8)
    levels[3, :12] = [14, 15, 0, 1, *[15] * 8]  # Packs to the bytes that start a packet.
    return levels * 17


@pytest.fixture
def reader():
    with SimulatedReader() as simulated:
        yield simulated


@pytest.fixture
def source(reader):
    with opened(f"{reader.source}?baud=115200") as source:
        yield source


@pytest.mark.slow
@pytest.mark.parametrize("packet_bytes", [32, 64, 128, 256])
@pytest.mark.parametrize(
    ("size", "dpi"), [((256, 288), 500), ((192, 192), 508), ((208, 288), 508), ((160, 160), None)]
)
def test_every_image_and_packet_size(size, dpi, packet_bytes):
    with SimulatedReader(size, packet_bytes) as reader, opened(reader.source) as source:
        before = source.clock.monotonic()
        reader.touch(picture(size))
        frame = source.next_frame(PATIENCE)
    assert np.array_equal(frame.pixels, picture(size))
    assert (frame.pixels.dtype, frame.dpi) == (np.uint8, dpi)
    assert before < frame.taken < source.clock.monotonic()


def test_commands_are_the_documented_bytes(reader, source):
    reader.touch(picture())
    assert source.next_frame(PATIENCE)
    bodies = ["0100071300000000001b", "010003010005", "0100030a000e"]
    assert set(reader.received) == {START + bytes.fromhex(body) for body in bodies}


def test_each_touch_gives_one_frame(reader, source):
    for seed in range(3):
        reader.touch(picture(seed=seed), polls=5)
    for seed in range(3):
        assert np.array_equal(source.next_frame(PATIENCE).pixels, picture(seed=seed))
    assert reader.idle.wait(PATIENCE)
    assert source.next_frame(0.1) is None
    assert reader.uploads == 3


def test_a_finger_already_down_and_poor_captures_are_not_uploaded(reader):
    reader.capture_codes.extend([0, 0, 3, 0, 2, 6, 7])
    reader.touch(picture())
    with opened(reader.source) as source:
        assert source.next_frame(PATIENCE)
    assert reader.uploads == 1


def test_stray_bytes_are_skipped(reader, source):
    reader.stray = b"\x55\xef\x01\xef"
    reader.touch(picture())
    assert np.array_equal(source.next_frame(PATIENCE).pixels, picture())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda sent: [sent[0][:-1] + bytes([sent[0][-1] ^ 1]), *sent[1:]], "reader_garbled"),
        (lambda sent: [sent[0][:40], *sent[1:]], "reader_garbled"),
        (lambda sent: [START + b"\x02\xff\xff", *sent], "reader_garbled"),
        (lambda sent: [packet(2, b""), *sent], "reader_garbled"),
        (lambda sent: [packet(7, b"\0"), *sent], "reader_garbled"),
        (lambda sent: [sent[0], *sent], "reader_garbled"),
        (lambda sent: sent[1:], "reader_unsupported"),
    ],
)
def test_a_damaged_upload_gives_no_frame_and_the_next_works(reader, source, spoil, reason):
    reader.spoil_next_upload(spoil)
    reader.touch(picture())
    assert fault(source).reason == reason
    reader.touch(picture(seed=1))
    assert np.array_equal(recovered(source).pixels, picture(seed=1))


def test_a_stall_is_reported_and_passes(reader, source):
    reader.stall_next_upload()
    reader.touch(picture())
    assert reader.uploaded.wait(PATIENCE)
    with pytest.raises(SiteError) as caught:
        while not source.next_frame(2 * r30x.QUIET_SECONDS):
            source.clock.advance(r30x.PACKET_SECONDS)
    assert caught.value.reason == "reader_stalled"
    source.clock.advance(feed.RETRY_SECONDS)
    reader.touch(picture(seed=1))
    assert np.array_equal(recovered(source).pixels, picture(seed=1))


def test_unplugging_is_reported_until_the_reader_is_back(reader, source):
    assert reader.idle.wait(PATIENCE)
    reader.unplug()
    assert [fault(source).reason for _ in range(3)] == ["reader_gone"] * 3
    reader.plug_in()
    reader.touch(picture())
    assert np.array_equal(recovered(source).pixels, picture())


def test_an_unknown_code_is_a_fault(reader, source):
    reader.capture_codes.append(0x17)
    assert "0x17" in str(fault(source))


def test_a_password_is_named(reader):
    reader.password = 7
    with opened(reader.source) as source:
        assert fault(source).reason == "reader_locked"


def test_the_port_is_exclusive_until_closed(reader, source):
    assert reader.idle.wait(PATIENCE)
    with opened(reader.source) as second:
        assert "another program" in str(fault(second))
        source.close()
        with pytest.raises(UsageError):
            source.next_frame(0)
        reader.touch(picture())
        assert np.array_equal(recovered(second).pixels, picture())
