"""Telling a video clip from an image by its first bytes."""

from models.sample import Sample

IMAGE_BRANDS = (b"mif1", b"msf1", b"heic", b"heix", b"hevc", b"avif", b"avis")
"""HEIC and AVIF share MP4's container."""
TS_PACKET = 188


def clip_format(data: bytes) -> str | None:
    """FFmpeg's name for the container, or None if the file is not a clip.

    FFmpeg is never left to guess: it also knows playlists, which name other files and URLs.
    """
    if data[4:8] == b"ftyp":
        brands = data[8 : min(int.from_bytes(data[:4]), 256)]
        return None if any(brand in brands for brand in IMAGE_BRANDS) else "mov"
    if data[4:8] in (b"moov", b"mdat", b"wide", b"free"):
        return "mov"
    if data.startswith(b"\x1a\x45\xdf\xa3"):
        return "matroska"
    if data.startswith(b"RIFF") and data[8:12] == b"AVI ":
        return "avi"
    if data[: 4 * TS_PACKET : TS_PACKET] == b"GGGG" and not data.startswith(b"GIF8"):
        return "mpegts"
    return None


def is_clip(sample: Sample) -> bool:
    return len(sample.frames) == 1 and clip_format(sample.frames[0]) is not None
