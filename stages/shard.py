"""Join frames and flow into WebDataset shards."""

from ncd.datasets.media import read_media
from ncd.pipeline import paths
from ncd.pipeline.params_file import ParamsFile
from ncd.pipeline.stage import run_stage
from ncd.shards.params import ShardParams
from ncd.shards.writer import write_shards


def main(params: ParamsFile) -> None:
    views = {clip.key: clip.view for clip in read_media(paths.MEDIA) if (paths.FRAMES / clip.key).exists()}
    write_shards(views, [paths.FRAMES, paths.FLOW], params.read("shard", ShardParams), paths.SHARDS)


if __name__ == "__main__":
    run_stage(main)
