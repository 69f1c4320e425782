"""Decode each clip's sampled frames."""

from ncd.datasets.media import read_media
from ncd.datasets.params import DataParams
from ncd.pipeline import paths
from ncd.pipeline.documents import write_document
from ncd.pipeline.params_file import ParamsFile
from ncd.pipeline.stage import run_stage
from ncd.video.decode import decode_dataset
from ncd.video.params import DecodeParams
from ncd.video.sampling import write_samplings


def main(params: ParamsFile) -> None:
    root = paths.user_path(params.read("data", DataParams).root)
    clips = read_media(paths.MEDIA)
    samplings, reasons = decode_dataset(root, clips, params.read("decode", DecodeParams), paths.store(), paths.FRAMES)
    write_samplings(paths.SAMPLINGS, samplings)
    bad = [{"key": c.key, "path": c.path, "reason": reasons[c.key]} for c in clips if c.key in reasons]
    write_document(paths.BAD_CLIPS, clips=bad)


if __name__ == "__main__":
    run_stage(main)
