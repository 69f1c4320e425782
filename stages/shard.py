"""Join frames and flow into WebDataset shards."""

import sys

from ncd.video.media import read_media
from ncd.video.shards import ShardParams, write_shards
from ncd.workflow import paths
from ncd.workflow.params import ParamsFile
from ncd.workflow.stage import run_stage


def main(params: ParamsFile) -> None:
    # webdataset would spend seconds importing torch, for loaders that writing does not need.
    sys.modules.setdefault("torch", None)  # type: ignore[arg-type]
    views = {clip.key: clip.view for clip in read_media(paths.MEDIA) if (paths.FRAMES / clip.key).exists()}
    write_shards(views, [paths.FRAMES, paths.FLOW], params.read("shard", ShardParams), paths.SHARDS)


if __name__ == "__main__":
    run_stage(main)
