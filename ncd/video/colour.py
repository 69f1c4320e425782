"""Tone-mapping HDR video, which read as it is would look pale and grey."""

import re

# ITU-R BT.2408 puts a white surface at this brightness in HDR.
REFERENCE_WHITE_NITS = 203
PEAK_NITS = 1000
# Light up to this share of white stays as it is, and the rest is compressed to fit.
LINEAR_SHARE = 0.6


def hdr_colours(description: str) -> str:
    """`matrix/primaries/transfer` if ffmpeg's description of a stream says HLG or PQ, and otherwise ""."""
    found = re.search(r"([\w-]+)/([\w-]+)/(arib-std-b67|smpte2084)", description)
    if not found:
        return ""
    matrix, primaries, transfer = found.groups()
    untagged = ("unknown", "reserved")
    matrix = "bt2020nc" if matrix in untagged else matrix
    primaries = "bt2020" if primaries in untagged else primaries
    return f"{matrix}/{primaries}/{transfer}"


def tone_mapping(hdr: str) -> list[str]:
    """The filters from these `hdr_colours` to BT.709, and none for SDR. They are slow, so they follow the scaling."""
    if not hdr:
        return []
    matrix, primaries, transfer = hdr.split("/")
    return [
        # zscale refuses subsampled colour at an odd size.
        "format=gbrp10le" if matrix == "gbr" else "format=yuv444p10le",
        f"setparams=colorspace={matrix}:color_primaries={primaries}:color_trc={transfer}",
        f"zscale=transfer=linear:npl={REFERENCE_WHITE_NITS}",
        "format=gbrpf32le",
        "zscale=primaries=bt709",
        # A fixed peak, so that a scene looks the same whatever its file says of its brightest pixel.
        f"tonemap=mobius:param={LINEAR_SHARE}:desat=0:peak={PEAK_NITS / REFERENCE_WHITE_NITS:f}",
        "zscale=transfer=bt709:range=full",
        "format=gbrp",
    ]
