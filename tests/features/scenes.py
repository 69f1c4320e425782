"""Short videos of a figure in a room, as clips."""

from ncd.features.settings import Recipe
from ncd.flow.clip import flow_clips
from ncd.video.clip import Clip
from ncd.video.decode import decode_clips, stored_sampling
from ncd.video.process import Segment
from tests.video.footage import film

RECIPE = Recipe().changed(
    {
        "decode": {"snippets": 4, "snippet_frames": 3},
        "model": {"backbone": "r2plus1d", "frozen": True, "frames": 2, "size": 16},
        "embed": {"variants": 2},
    }
)
PLAIN_WALL = "color=0x606060:s=320x180:r=25:d={seconds}"
ROOM = PLAIN_WALL + ",drawbox=0:130:320:50:0x403020:t=fill,drawbox=40:50:50:60:0x8090a0:t=fill"
SWAYING, JUMPING, STANDING = "x=230+8*sin(4*t):y=80", "x=230:y=80+14*sin(9*t)", "x=230:y=80"


def scene(place=SWAYING, behind=ROOM, seconds=2):
    """A lavfi graph."""
    figure = "testsrc2=s=14x36:r=25,trim=0:0.04"
    return f"{behind.format(seconds=seconds)}[room];{figure}[figure];[room][figure]overlay={place}"


def filmed_clip(path, source):
    segment = Segment(film(path, source, "-c:v libx264 -preset superfast -crf 20 -pix_fmt yuv420p"))
    (frames,) = decode_clips([("clip", segment)], RECIPE.decode)
    (flow,) = flow_clips([("clip", segment, stored_sampling(frames))], RECIPE.flow, "cpu")
    return Clip(frames + flow)
