import io
import os
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from hushgate import UnusableSampleError, UsageError
from hushgate.capture import expand, read_frames
from hushgate.capture.video import Clip, silence_opencv
from hushgate.support import limits

PICTURE = np.dstack(
    [*np.meshgrid(np.linspace(0, 255, 96), np.linspace(0, 255, 64)), np.full((64, 96), 90)]
).astype(np.uint8)
GREY = PICTURE[..., 0]


def saved(image, kind, **options):
    stream = io.BytesIO()
    image.save(stream, kind, **options)
    return stream.getvalue()


def pixels(source):
    (frame,) = read_frames(source)
    return frame.pixels


def refusal(source):
    with pytest.raises(UnusableSampleError) as caught:
        list(read_frames(source))
    assert caught.value.hint
    return caught.value.reason


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation(kind, orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = saved(Image.fromarray(np.rot90(PICTURE, turns)), kind, exif=exif)
    assert np.abs(pixels(content).astype(int) - PICTURE).mean() < 3


@pytest.mark.parametrize(
    ("mode", "kind"),
    [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("RGBA", "PNG"), ("RGB", "GIF"), ("RGB", "AVIF")],
)
def test_colour_modes(mode, kind):
    content = saved(Image.fromarray(PICTURE).convert(mode), kind)
    assert np.abs(pixels(content).astype(int) - PICTURE).mean() < 5


@pytest.mark.parametrize("suffix", [".png", ".tiff", ".pnm"])
@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("picture", [GREY, PICTURE], ids=["grey", "colour"])
def test_deep_images(suffix, bits, picture):
    deep = np.rint(picture * ((2**bits - 1) / 255)).astype(np.uint16)
    content = cv2.imencode(suffix, deep[..., ::-1] if deep.ndim == 3 else deep)[1].tobytes()
    assert np.abs(pixels(content).astype(int) - picture).max() <= 1


def test_what_is_transparent_is_white():
    hidden = np.dstack([PICTURE, np.zeros_like(GREY)])
    assert (pixels(saved(Image.fromarray(hidden), "PNG")) == 255).all()


@pytest.mark.parametrize(
    "name", [b"photo.mp4", b"no suffix", "寫真 %03d.JPG".encode(), b"\xff.png"]
)
def test_any_file_name(tmp_path, name):
    path = tmp_path / os.fsdecode(name)
    path.write_bytes(saved(Image.fromarray(PICTURE), "PNG"))
    np.testing.assert_array_equal(pixels(path), PICTURE)


def test_pixels_are_counted_before_decoding():
    content = bytearray(saved(Image.fromarray(GREY), "PNG"))
    for side in (9_000, 12_000, 60_000):
        content[16:24] = struct.pack(">II", side, side)
        content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
        assert refusal(bytes(content)) == "too_large"


def test_a_large_photo_is_shrunk():
    large = Image.fromarray(PICTURE).resize((6000, 4000))
    assert pixels(saved(large, "JPEG")).shape == (2000, 3000, 3)


def test_unreadable_files(tmp_path):
    whole = saved(Image.fromarray(PICTURE), "JPEG")
    os.mkfifo(tmp_path / "pipe")
    playlist = b"#EXTM3U\n#EXTINF:1,\nclip.ts\n"
    cut_video = b"\0\0\0\x18ftypisom" + bytes(50)
    for source in (b"", b"notes", whole[:-200], playlist, cut_video, "absent", tmp_path / "pipe"):
        assert refusal(source) == "unreadable"


def test_a_folder_given_as_a_gates_clip_is_called_a_folder(tmp_path):
    with pytest.raises(UnusableSampleError, match="This is a folder"):
        Clip(str(tmp_path))


@pytest.mark.parametrize(("codec", "suffix"), [("MJPG", "avi"), ("mp4v", "mp4"), ("FFV1", "mkv")])
def test_video_gives_a_few_frames_from_end_to_end(tmp_path, codec, suffix):
    writer = cv2.VideoWriter(f"clip.{suffix}", cv2.VideoWriter.fourcc(*codec), 25, (96, 64))
    for level in range(120):
        writer.write(np.full((64, 96, 3), (0, 128, 2 * level), np.uint8))
    writer.release()
    path = (tmp_path / f"clip.{suffix}").rename(os.fsdecode(b"\xff %d.jpg"))
    reds = [frame.pixels[..., 0].mean() for frame in read_frames(path)]
    assert reds == pytest.approx(np.arange(limits.VIDEO_FRAMES_USED) * 20, abs=8)


def test_folders_expand_in_order_without_clutter_or_loops(tmp_path):
    (tmp_path / "d" / "b").mkdir(parents=True)
    for name in ("c.jpg", "a.jpg", "b/x.jpg", ".DS_Store", "Thumbs.db", "._a.jpg", "a.AAE"):
        (tmp_path / "d" / name).touch()
    (tmp_path / "d" / "b" / "loop").symlink_to("..")
    assert list(map(str, expand(["d", "z"]))) == ["d/a.jpg", "d/b/x.jpg", "d/c.jpg", "z"]


def test_arrays_are_checked():
    assert pixels(GREY[..., None]).shape == GREY.shape
    with pytest.raises(UsageError):
        pixels(PICTURE.astype(float))


JPEG_KINDS = [{}, {"progressive": True}, {"restart_marker_blocks": 2}]
NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (32, 48, 3), np.uint8))


@pytest.mark.parametrize("options", JPEG_KINDS)
@pytest.mark.parametrize("image", [NOISE, Image.fromarray(PICTURE), Image.fromarray(GREY)])
def test_a_jpeg_that_lacks_only_its_end_marker_is_read(image, options):
    whole = saved(image, "JPEG", **options)
    for missing in (1, 2):
        assert np.array_equal(pixels(whole[:-missing]), pixels(whole))


@pytest.mark.slow
@pytest.mark.parametrize("options", JPEG_KINDS)
def test_a_jpeg_that_lacks_any_of_its_picture_is_refused(options):
    whole = saved(NOISE, "JPEG", **options)
    cuts = range(whole.index(b"\xff\xda"), len(whole) - 3)
    assert {refusal(whole[:cut]) for cut in cuts} == {"unreadable"}


def test_opencv_is_silenced_where_it_has_no_logging_module(monkeypatch):
    levels = []
    monkeypatch.delattr(cv2.utils, "logging", raising=False)
    monkeypatch.setattr(cv2, "setLogLevel", levels.append, raising=False)
    silence_opencv()
    assert levels == [0]
