import random

import av
import numpy as np
import pytest
from PIL import Image

from files.media import SHAPE, beep_time, number_in, numbered, write_video
from phitrack.errors import InputError
from phitrack.io import decoding, frame_spool, open_source
from phitrack.io.sound import Sound
from phitrack.io.video_writer import VideoWriter, join_videos
from phitrack.tracking.clips import TwoWayReader

IMAGES = [numbered(number) for number in range(30)]
QUIET_HEVC = {"x265-params": "log-level=none:keyint=8:pools=none", "preset": "ultrafast"}
FORMATS = {
    "plain.mp4": {},
    "open_gop.mp4": {"options": {"x264-params": "open-gop=1:keyint=8:scenecut=0"}},
    "fragments.mp4": {"muxing": {"movflags": "frag_keyframe+empty_moov"}},
    "ten_bit.mov": {"codec": "libx265", "pixels": "yuv420p10le", "options": QUIET_HEVC},
    "prores.mov": {"codec": "prores", "pixels": "yuv422p10le"},
    "grey.mkv": {"codec": "ffv1", "pixels": "gray"},
    "vp8.webm": {"codec": "libvpx"},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"deadline": "realtime"}},
    "xvid.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "h264.avi": {},
    "camera.AVI": {"codec": "mjpeg", "pixels": "yuvj420p"},
    "camcorder.mts": {"options": {"flags": "+ildct"}},
    "dvd.mpg": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "bare.h264": {},
    "loop.gif": {"codec": "gif", "pixels": "rgb8"},
    "loop.apng": {"codec": "apng", "pixels": "rgb24"},
    "vidéo 映像 50%d: #1.mp4": {},
}


def assert_reads(path, numbers, times=None):
    """The frames are these, in order, and a seek to any gives the very same pixels and time."""
    with open_source(path) as source:
        frames = list(source)
        assert [number_in(frame.image) for frame in frames] == list(numbers)
        assert [frame.index for frame in frames] == list(range(len(source)))
        if times is not None:
            assert [frame.time for frame in frames] == pytest.approx(list(times), abs=1e-3)
        for index in random.Random(0).sample(range(len(frames)), min(len(frames), 10)):
            assert source[index].time == frames[index].time
            assert np.array_equal(source[index].image, frames[index].image)
        return source


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_every_frame_in_order_and_by_seek(tmp_path, name):
    source = assert_reads(write_video(tmp_path / name, IMAGES, **FORMATS[name]), range(30), np.arange(30) / 25)
    assert (source.shape, source.notes, source.fps) == (SHAPE, [], pytest.approx(25))


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv", "clip.ts"])
def test_variable_rate_frames_keep_their_own_times(tmp_path, name):
    times = np.cumsum(np.random.default_rng(1).choice([0.01, 0.033, 0.25], 30))
    assert_reads(write_video(tmp_path / name, IMAGES, times=times), range(30), times - times[0])


def test_a_clip_trimmed_without_encoding_starts_where_a_player_starts(tmp_path):
    whole = write_video(tmp_path / "whole.mp4", IMAGES)
    with av.open(str(whole)) as old, av.open(str(tmp_path / "trimmed.mp4"), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in old.demux(video=0):
            if packet.size:
                shift = round(5 / 25 / packet.time_base)  # Frames before time 0 are hidden by an edit list.
                packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, stream
                new.mux(packet)
    assert_reads(tmp_path / "trimmed.mp4", range(5, 30), np.arange(25) / 25)


def test_recordings_joined_end_to_end_run_on_in_time(tmp_path):
    part = write_video(tmp_path / "part.ts", IMAGES[:20]).read_bytes()
    (tmp_path / "joined.ts").write_bytes(part + part)
    assert_reads(tmp_path / "joined.ts", [*range(20), *range(20)], np.arange(40) / 25)


@pytest.mark.parametrize(("degrees", "mirrored"), [(90, False), (180, False), (-90, False), (0, True), (90, True)])
def test_a_phone_video_is_read_as_it_is_displayed(tmp_path, degrees, mirrored):
    pytest.importorskip("av", "18", "an earlier PyAV cannot write the tag")
    shown = np.rot90(IMAGES[5], degrees // 90)
    shown = shown[:, ::-1] if mirrored else shown
    with open_source(write_video(tmp_path / "phone.mp4", [IMAGES[5]] * 3, turn=(degrees, mirrored))) as source:
        assert source.shape == shown.shape[:2]
        assert np.abs(source[1].image.astype(int) - shown).mean() < 3


def test_odd_sizes_are_kept(tmp_path):
    images = [numbered(number, (63, 97)) for number in range(5)]
    assert assert_reads(write_video(tmp_path / "odd.mp4", images, pixels="yuv444p"), range(5)).shape == (63, 97)


def test_sixteen_bit_video_keeps_its_depth(tmp_path):
    images = [1000 + image[..., 0].astype(np.uint16) // 4 for image in IMAGES[:5]]
    source = assert_reads(write_video(tmp_path / "deep.mkv", images, "ffv1", "gray16le"), range(5))
    assert np.array_equal(source.raw(3), images[3])


@pytest.mark.parametrize("name", ["plain.mp4", "fragments.mp4", "grey.mkv", "vp9.webm", "camera.AVI", "loop.gif"])
def test_a_truncated_file_gives_what_it_has_and_says_where_it_broke(tmp_path, name, caplog):
    options = {"muxing": {"movflags": "faststart"}} if name == "plain.mp4" else {}
    noise = np.random.default_rng(0).integers(0, 25, (60, *SHAPE, 3), np.uint8)
    images = [np.maximum(numbered(number), noise[number]) for number in range(60)]
    path = write_video(tmp_path / name, images, **FORMATS[name] | options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with open_source(path) as source:
        numbers = [number_in(frame.image) for frame in source]
        assert 15 < len(numbers) == len(source) < 50
        assert numbers[:-3] == list(range(len(numbers) - 3))  # The last few may lack a frame stored after them.
        assert f"breaks off after frame {len(source) - 1}" in source.notes[0]
        assert source.notes[0] in caplog.text


def test_an_mp4_that_is_cut_between_two_frames_says_so(tmp_path):
    path = write_video(tmp_path / "clip.mp4", IMAGES, options={"bf": "0"}, muxing={"movflags": "faststart"})
    with av.open(str(path)) as file:
        place = [packet.pos for packet in file.demux(video=0)][27]
    path.write_bytes(path.read_bytes()[:place])
    assert "breaks off after frame 26" in open_source(path).notes[0]


def test_damage_in_the_middle_shifts_no_later_frame(tmp_path):
    path = write_video(tmp_path / "clip.mp4", IMAGES, options={"bf": "0", "x264-params": "scenecut=0"})
    with av.open(str(path)) as file:
        place = [packet.pos for packet in file.demux(video=0)][12]
    data = bytearray(path.read_bytes())
    data[place : place + 8] = b"\xff" * 8
    path.write_bytes(data)
    with open_source(path) as source:
        assert [number_in(frame.image) for frame in source][16:] == list(range(16, 30))
        assert "damaged at frame 12" in source.notes[0]


def test_an_animated_webp_keeps_its_delays(tmp_path):
    first, *rest = map(Image.fromarray, IMAGES[:4])
    first.save(tmp_path / "a.webp", save_all=True, append_images=rest, duration=[40, 200, 60, 40], lossless=True)
    assert_reads(tmp_path / "a.webp", range(4), [0, 0.04, 0.24, 0.3])


def test_an_animated_webp_longer_than_its_spool(tmp_path, monkeypatch):
    monkeypatch.setattr(frame_spool, "MOST_BYTES", 3 * IMAGES[0].nbytes)
    first, *rest = map(Image.fromarray, IMAGES[:8])
    first.save(tmp_path / "a.webp", save_all=True, append_images=rest, duration=40, lossless=True)
    assert_reads(tmp_path / "a.webp", range(8))


@pytest.mark.parametrize("name", ["loop.gif", "bare.h264", "plain.mp4", "deep.mkv"])
@pytest.mark.parametrize(("room", "passes"), [(1000, 3), (60, 5)])
def test_going_backward_without_keyframes_decodes_each_frame_a_few_times(tmp_path, monkeypatch, name, room, passes):
    images, decoded, decode = [numbered(number) for number in range(200)], [], decoding._decode
    options = FORMATS.get(name, {"codec": "ffv1", "pixels": "gray16le"})
    if name == "deep.mkv":
        images = [image[..., 0] * np.uint16(9) for image in images]
    path = write_video(tmp_path / name, images, options={"g": "999", "sc_threshold": "0"}, **options)
    expected = [frame.image for frame in open_source(path)]
    monkeypatch.setattr(frame_spool, "MOST_BYTES", room * images[0].nbytes)
    with open_source(path) as source:
        assert source[0].image.dtype == np.uint8  # A deep clip's window is found now.
        monkeypatch.setattr(decoding, "_decode", lambda *packet: decoded.append(1) or decode(*packet))
        assert np.array_equal([source[index].image for index in reversed(range(200))], expected[::-1])
        assert np.array_equal([frame.image for frame in TwoWayReader(source).backward(0, 200)], expected[::-1])
    assert len(decoded) < 2 * (passes * 200 + 32**2 // 2)


def test_tags_that_are_not_utf8(tmp_path):
    path = write_video(tmp_path / "old.avi", IMAGES[:3], "mpeg4")
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"Caf\xe9"))
    assert_reads(path, range(3))


def test_readers_of_one_file_do_not_disturb_each_other(tmp_path):
    with open_source(write_video(tmp_path / "clip.mp4", IMAGES), fps=500) as source:
        pairs = zip(source.frames(0, 10), source.frames(18, 99), strict=False)
        seen = [(number_in(a.image), number_in(b.image), number_in(source[7].image)) for a, b in pairs]
        assert seen == [(n, 18 + n, 7) for n in range(10)]
        assert source[-1].time == 29 / 500


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.mp4", b"", "is empty"),
        ("notes.txt", b"not a film\n" * 500, "no video|not a video"),
        ("junk.mp4", bytes(range(256)) * 9, "not a video"),
        ("cut.mov", b"\0\0\0\x14ftypqt  \0\0\0\0qt  \0\0\x10\0mdat" + bytes(99), "index is missing"),
        ("huge.y4m", b"YUV4MPEG2 W16000 H16000 F25:1 C420\nFRAME\n" + bytes(99), "past the limit"),
    ],
)
def test_what_is_no_usable_video_gets_one_line(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*({cause})"):
        open_source(tmp_path / name)


def test_written_pieces_join_into_h264_with_each_frame_at_its_time(tmp_path):
    times = 7 + np.cumsum(np.random.default_rng(2).choice([0.01, 0.04, 0.7], 30))
    for first in (0, 13):
        with VideoWriter(tmp_path / f"{first}.mp4", (63, 97), 25) as video:
            for number in range(first, 30 if first else 13):
                video.write(numbered(number, (63, 97)), times[number])
    join_videos([(tmp_path / "0.mp4", times[0]), (tmp_path / "13.mp4", times[13])], tmp_path / "joined.mp4")
    assert_reads(tmp_path / "joined.mp4", range(30), times - times[0])
    with av.open(str(tmp_path / "joined.mp4")) as file:
        codec = file.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", 98, 64)


def test_written_colours_read_back(tmp_path):
    image = np.full((*SHAPE, 3), (200, 60, 30), np.uint8)
    with VideoWriter(tmp_path / "red.mp4", SHAPE, 25) as video:
        video.write(image)
    assert np.abs(open_source(tmp_path / "red.mp4")[0].image.astype(int) - image).max() <= 4


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "aac"), ("a.mov", "pcm_s16le"), ("a.mkv", "libopus"), ("a.ts", "ac3")]
)
def test_sound_stays_in_step_with_a_range_of_frames(tmp_path, name, codec):
    source = open_source(write_video(tmp_path / name, IMAGES, sound=codec))
    with VideoWriter(tmp_path / "piece.mp4", SHAPE, 25) as video:
        for frame in source.frames(10):
            video.write(frame.image, frame.time)
    sound = Sound(source.path, source.start_time + 0.4, source.start_time + 1.2)
    join_videos([(tmp_path / "piece.mp4", 0.4)], tmp_path / "out.mp4", sound)
    assert beep_time(tmp_path / "out.mp4") == pytest.approx(0.2, abs=0.03)
    assert_reads(tmp_path / "out.mp4", range(10, 30), np.arange(20) / 25)
