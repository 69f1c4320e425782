"""What the file names of the public datasets say about their clips."""

import re
from dataclasses import dataclass

_UCF101 = re.compile(r"v_(?P<label>.+)_g(?P<group>\d\d)_c\d\d")  # UCF50 too
_UCF11 = re.compile(r"v_(?P<label>.+)_(?P<group>\d\d)_\d\d")
_IXMAS = re.compile(
    r"(?P<action>(?P<subject>[A-Za-z]+)\d+_\d+_(?P<label>.+))_(?P<view>cam\d+)(?P<frames>_frames_\d+_\d+)?"
)
# Only underscores part the source video's title from the class, so classes of two words are spelt out.
_HMDB51 = re.compile(
    r"(?P<source>.+?)_(?P<label>brush_hair|climb_stairs|draw_sword|fall_floor|flic_flac|kick_ball|ride_bike"
    r"|ride_horse|shake_hands|shoot_ball|shoot_bow|shoot_gun|swing_baseball|sword_exercise|[a-z]+)"
    r"_[fhul]_[cn]m_np\d+_[a-z]{2}_[a-z]{3}_\d+"
)


@dataclass(frozen=True)
class FileName:
    dataset: str = ""
    label: str | None = None
    group: str = ""
    view: str = ""
    performance: str = ""


_PLAIN = FileName()


def parse_stem(stem: str) -> FileName:
    """All fields are empty for a name that follows none of the conventions."""
    if name := _UCF101.fullmatch(stem) or _UCF11.fullmatch(stem):
        return FileName("ucf", name["label"], f"g{name['group']}")
    if name := _IXMAS.fullmatch(stem):
        performance = name["action"] + (name["frames"] or "")
        return FileName("ixmas", name["label"], name["subject"], name["view"], performance)
    if "m_np" in stem and (name := _HMDB51.fullmatch(stem)):
        return FileName("hmdb", name["label"], name["source"])
    return _PLAIN
