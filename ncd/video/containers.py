"""What a file's first and last bytes tell, which ffmpeg does not."""

import re
from contextlib import suppress
from pathlib import Path

from ncd.video.process import VideoError, reading

INCOMPLETE = "it is incomplete (truncated, or still being copied)"
MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free")
MATROSKA_START = b"\x1a\x45\xdf\xa3"
UNKNOWN_RIFF_BYTES = 2**32 - 1
# Plain, and with a time code before each as in .m2ts.
TRANSPORT_PACKET_BYTES = (188, 192)
PROGRAM_STREAM_START = b"\0\0\1\xba"
PROGRAM_STREAM_END = b"\0\0\1\xb9"
# A program stream's packet states its length in two bytes.
TAIL_BYTES = 1 << 17


def is_mp4(path: Path) -> bool:
    with reading(path) as file:
        return file.read(8)[4:] in MP4_BOXES


def has_seek_table(path: Path) -> bool:
    """Whether it is MP4, Matroska or AVI, whose timestamps ffmpeg leaves as they are."""
    with suppress(VideoError), reading(path) as file:
        head = file.read(8)
        return head[4:] in MP4_BOXES or head.startswith((MATROSKA_START, b"RIFF"))
    return False


def ends_inside_packet(path: Path) -> bool:
    """Whether an AVI or MPEG stream was cut off, of which ffmpeg may say nothing."""
    with reading(path) as file:
        head, size = file.read(1000), file.seek(0, 2)
        if head.startswith(b"RIFF"):
            return size < int.from_bytes(head[4:8], "little") < UNKNOWN_RIFF_BYTES
        for packet_bytes in TRANSPORT_PACKET_BYTES:
            if head[packet_bytes - 188 :: packet_bytes].startswith(b"GGGG"):
                return size % packet_bytes != 0
        if not head.startswith(PROGRAM_STREAM_START):
            return False
        file.seek(max(size - TAIL_BYTES, 0))
        tail = file.read()
    # Discs pad their last sector with zeros.
    filled = tail.rstrip(b"\0")
    packets = re.finditer(rb"\x00\x00\x01[\xbb-\xff](?=(..))", tail, re.DOTALL)
    ends = (packet.end() + 2 + int.from_bytes(packet[1]) for packet in packets)
    return not (filled.endswith(PROGRAM_STREAM_END) or any(len(filled) <= end <= len(tail) for end in ends))
