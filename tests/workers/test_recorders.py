"""Decoding: containers, codecs, damage and limits."""

import io
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import numpy as np
import PIL.Image
import pytest

from app.evaluation.orl import orl_photo
from models.errors import BadInput, TooLarge
from tests.servers import Dprime
from tests.service.site import ok
from tests.shared import shared_data
from tests.workers.builders import encode, encode_clip, photo
from tests.workers.recordings import (
    dav,
    jpegs,
    multipart_mjpeg,
    number_of,
    numbered,
    numbers,
    packets_of,
    read,
    record,
    sound,
    tenths,
    times,
)
from workers.ingest import Limits
from workers.video.decoding import CODECS, Clip
from workers.video.demuxing import DEMUXERS

FRAGMENTED = {"movflags": "frag_keyframe+empty_moov"}


def refusal(data, **limits):
    with pytest.raises(BadInput) as caught:
        list(Clip(data, Limits(**limits)).frames())
    return caught.value.code


def test_ffmpeg_has_every_listed_demuxer_and_decoder():
    assert all(av.ContainerFormat(name, "r").is_input for name in DEMUXERS)
    assert {av.Codec(name, "r").type for name in CODECS} == {"video"}


@pytest.mark.parametrize(
    ("kind", "codec"),
    [
        ("mp4", "libx264"),
        ("mp4", "libx265"),
        ("mp4", "libsvtav1"),
        ("mov", "mpeg4"),
        ("matroska", "libx264"),
        ("matroska", "ffv1"),
        ("webm", "libvpx"),
        ("webm", "libvpx-vp9"),
        ("mpegts", "libx264"),
        ("mpegts", "libx265"),
        ("h264", "libx264"),
        ("hevc", "libx265"),
        ("m4v", "mpeg4"),
        ("mpeg2video", "mpeg2video"),
        ("vob", "mpeg2video"),
        ("vob", "libx264"),
        ("asf", "wmv2"),
        ("asf", "libx264"),
        ("flv", "flv"),
        ("flv", "libx264"),
        *(("avi", codec) for codec in ("libx264", "mjpeg", "mpeg4", "msmpeg4", "msmpeg4v2")),
        *(("avi", codec) for codec in ("wmv1", "msvideo1", "huffyuv", "rawvideo")),
    ],
)
def test_containers_and_codecs_are_known_by_content(kind, codec):
    # Run as root, SVT-AV1 gives the thread that calls it real-time priority for good.
    with ThreadPoolExecutor(1) as apart:
        frames = read(apart.submit(record, numbered(20), kind, codec).result())
    assert [number_of(frame) for frame in frames] == list(range(20))
    assert [round(frame.time, 2) for frame in frames] == tenths(20)
    assert frames[0].full.shape == (96, 128, 3)


OTHER_KINDS = {
    "DAV": dav,
    "M2TS": lambda pictures: record(pictures, "mpegts", muxing={"mpegts_m2ts_mode": "1"}),
    "Hikvision": lambda pictures: b"IMKH".ljust(40, b"\0") + record(pictures, "vob"),
}


@pytest.mark.parametrize("name", OTHER_KINDS)
def test_recorders_own_containers(name):
    data = OTHER_KINDS[name](numbered(20))
    assert numbers(data) == list(range(20)) and times(data) == tenths(20)


@pytest.mark.parametrize("size", [(128, 96), (1280, 720)])
@pytest.mark.parametrize(
    "build",
    [lambda p: b"".join(jpegs(p)), lambda p: bytes(7).join(jpegs(p)), multipart_mjpeg],
    ids=["bare", "padded", "multipart"],
)
def test_mjpeg_has_no_clock_and_runs_at_25_a_second(build, size):
    data = build(numbered(8, size))
    assert numbers(data) == [0, 2, 4, 6] and times(data) == [0, 0.08, 0.16, 0.24]


@pytest.mark.parametrize(
    ("text", "demuxer"),
    [
        ("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n", "hls"),
        ("ffconcat version 1.0\nfile other.ts\n", "concat"),
    ],
)
def test_a_clip_cannot_name_other_files(tmp_path, monkeypatch, text, demuxer):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.ts").write_bytes(record(numbered(5), "mpegts"))
    (tmp_path / "list").write_text(text)
    with av.open("list", format=demuxer) as unguarded:
        assert len(list(unguarded.decode(video=0))) == 5
    assert refusal(text.encode()) == "unsupported_image"


@pytest.mark.parametrize(
    ("build", "code"),
    [
        (sound, "unsupported_clip"),
        (lambda: sound("adts"), "unsupported_image"),
        (lambda: bytes(2**20 + 1), "unsupported_image"),
        (lambda: record(numbered(2), "avi", "snow"), "unsupported_clip"),
        (lambda: record(numbered(20), "mp4")[:20_000], "damaged_clip"),
        (lambda: record(numbered(20), "mp4", muxing=FRAGMENTED)[:1200], "damaged_clip"),
        (lambda: encode_clip([np.zeros((8, 8, 3), np.uint8)]), "damaged_clip"),
    ],
    ids=["no video", "sound", "zeros", "odd codec", "no index", "no frame", "tiny"],
)
def test_what_cannot_be_decoded_is_refused_with_the_cause(build, code):
    assert refusal(build()) == code


STREAMS = {
    "H.264": lambda pictures: record(pictures, "h264"),
    "H.265": lambda pictures: record(pictures, "hevc", "libx265"),
    "TS": lambda pictures: record(pictures, "mpegts"),
    "PS": lambda pictures: record(pictures, "vob", "mpeg2video"),
    "DAV": dav,
    "MJPEG": lambda pictures: b"".join(jpegs(pictures)),
}
FILES = STREAMS | {
    "fragmented MP4": lambda pictures: record(pictures, "mp4", muxing=FRAGMENTED),
    **{k: lambda p, k=k: record(p, k) for k in ("matroska", "avi", "flv", "asf")},
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_lacks_its_end_is_read_as_far_as_it_goes(name):
    data = FILES[name](numbered(40))
    seen = numbers(data[: len(data) * 6 // 10])
    assert seen[0] == 0 and 16 <= max(seen[:-1]) < 30


def test_an_mp4_with_its_index_first_is_read_as_far_as_it_goes(tmp_path):
    with (
        av.open(io.BytesIO(record(numbered(40), "mp4"))) as source,
        av.open(tmp_path / "a.mp4", "w", options={"movflags": "faststart"}) as copy,
    ):
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream = stream
            copy.mux(packet)
    data = (tmp_path / "a.mp4").read_bytes()
    assert numbers(data[: len(data) // 2])[:12] == list(range(12))


@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_that_lacks_its_start_is_read_from_a_key_frame(name):
    data = STREAMS[name](numbered(60))
    frames = read(data[len(data) * 4 // 10 + 1 :])
    # The first may be what is left of the frame that was cut.
    assert frames[0].time == 0 and 20 < number_of(frames[1]) <= 32 and number_of(frames[-1]) >= 58


def test_a_dav_that_lacks_its_start_keeps_its_clock():
    data = dav(numbered(30), stamps=[200 * n for n in range(30)])
    assert np.median(np.diff(times(data[100:]))) == pytest.approx(0.2)


def test_the_first_key_frame_may_be_megabytes_away():
    data = record(numbered(20), "h264", max_b_frames=0)
    orphan = next(payload for payload, is_key in packets_of(data) if not is_key)
    assert numbers(orphan[9:] + orphan * (3 * 2**20 // len(orphan)) + data) == list(range(20))


@pytest.mark.parametrize("name", FILES)
def test_reading_goes_on_after_damage(name):
    data = bytearray(FILES[name](numbered(60)))
    start = len(data) // 3
    data[start : start + 5000] = np.random.default_rng(0).bytes(5000)
    seen = numbers(bytes(data))
    assert seen[0] == 0 and seen[-1] >= 58


@pytest.mark.parametrize("name", FILES)
def test_damaged_bytes_give_frames_or_a_refusal(name):
    rng = np.random.default_rng(0)
    clean = np.frombuffer(FILES[name](numbered(12)), np.uint8)
    for _ in range(25):
        data = clean.copy()
        data[rng.integers(0, rng.choice([800, len(data)]), 12)] = rng.integers(0, 256, 12)
        try:
            seen = [frame.time for frame in Clip(data.tobytes(), Limits()).frames()]
        except BadInput:
            continue
        assert seen[0] == 0 and seen == sorted(set(seen))


@pytest.mark.parametrize("kind", ["mp4", "matroska", "avi"])
def test_a_title_that_is_not_utf8_does_not_matter(kind):
    data = encode_clip(list(numbered(10)), 10, kind, "mpeg4", title="Entree")
    assert b"Entree" in data
    assert len(read(data.replace(b"Entree", "Entrée".encode("latin-1")))) == 10


@pytest.mark.parametrize("name", ["H.264", "H.265", "TS"])
def test_the_size_may_change(name):
    build = STREAMS[name]
    frames = read(build(numbered(10)) + build(numbered(10, (256, 144), first=10)))
    assert [number_of(frame) for frame in frames] == list(range(20))
    assert [frame.full.shape[:2] for frame in frames] == [(96, 128)] * 10 + [(144, 256)] * 10


@pytest.mark.parametrize("kind", ["mp4", "h264"])
@pytest.mark.parametrize(("aspect", "width"), [(2, 256), (Fraction(3, 4), 96), (200, 128)])
def test_pixels_are_made_square_unless_their_shape_is_absurd(kind, aspect, width):
    data = record(numbered(10), kind, sample_aspect_ratio=Fraction(aspect))
    assert {frame.full.shape for frame in read(data)} == {(96, width, 3)}


def test_a_phones_clip_is_turned_upright():
    upright = np.array(photo())
    (frame,) = read(encode_clip([np.rot90(upright).copy()], rotation=-90))
    assert np.abs(frame.full - upright.astype(int)).mean() < 5


def test_twelve_megapixels_are_read():
    (frame,) = read(record(numbered(1, (4096, 3072), first=5), "mp4"))
    assert frame.full.shape == (3072, 4096, 3) and number_of(frame) == 5


@pytest.mark.parametrize("kind", ["mp4", "h264"])
def test_limits_apply_before_any_frame_is_read(kind):
    data = record(numbered(30), kind)
    with pytest.raises(TooLarge, match=r"may last 2 s, and this one reaches 2\.9 s"):
        Clip(data, Limits(clip_seconds=2))
    with pytest.raises(TooLarge, match="Lower its rate"):
        Clip(record(numbered(30), kind, rate=250), Limits(clip_seconds=0.2))
    with pytest.raises(TooLarge, match="this one has 128×96"):
        next(Clip(data, Limits(pixels=5000)).frames())


def test_a_stuck_clock_does_not_hide_a_clips_length():
    with pytest.raises(TooLarge, match="may last 2 s"):
        Clip(record(numbered(30), "matroska", stamps=[0] * 30), Limits(clip_seconds=2))


def test_a_size_that_grows_past_the_limit_is_refused():
    data = record(numbered(10), "h264") + record(numbered(10, (256, 144)), "h264")
    assert refusal(data, pixels=20_000) == "too_many_pixels"


@pytest.mark.parametrize("side", [4200, 6000])
def test_huge_jpegs_are_refused_but_one_alone_is_skipped(side):
    (jpeg,) = jpegs(numbered(1))
    huge = encode(PIL.Image.new("L", (side, side)), "JPEG")
    assert refusal(huge * 5) == "too_many_pixels"
    assert numbers(jpeg * 4 + huge + jpeg * 4) == [0] * 4


def test_every_recorders_file_names_its_person(tmp_path):
    models, files = shared_data("models"), sorted(shared_data("recorders").iterdir())
    with Dprime(tmp_path, models / "pool.toml", model_dir=models) as server:

        def send(route, path, **options):
            return ok(server.client.post(route, params=options, content=path.read_bytes()))

        for person in (4, 5, 6):
            for number in (2, 3, 4, 5):
                send("/enroll", orl_photo(person, number), identity=f"orl-{person}")
        named = {
            file.name: [r["identity"] for r in send("/identify", file, admit=False)["results"]]
            for file in files
        }
    assert files and named == {file.name: ["orl-5"] for file in files}
