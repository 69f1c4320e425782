"""Decode each clip's sampled frames."""

from ncd.core.files import write_document
from ncd.core.machine import store_folder
from ncd.datasets.settings import DataParams
from ncd.errors import TransientError
from ncd.video.decode import decode_dataset, refuse_many_bad_clips
from ncd.video.media import read_media
from ncd.video.sampling import DecodeParams, write_samplings
from ncd.workflow import paths
from ncd.workflow.outs import export_clips
from ncd.workflow.params import ParamsFile
from ncd.workflow.stage import run_stage


def main(params: ParamsFile) -> None:
    root = paths.user_path(params.read("data", DataParams).root)
    clips, decode = read_media(paths.MEDIA), params.read("decode", DecodeParams)
    frames, samplings, failures = decode_dataset(root, clips, decode, store_folder())
    refuse_many_bad_clips(clips, failures, decode)
    export_clips(frames, paths.FRAMES)
    write_samplings(paths.SAMPLINGS, samplings)
    bad = [{"key": c.key, "path": c.path, "reason": str(failures[c.key])} for c in clips if c.key in failures]
    write_document(paths.BAD_CLIPS, clips=bad)
    # DVC hashes this dependency after the stage, and the next scan empties it. So these clips are tried again.
    if retries := [key for key, error in failures.items() if isinstance(error, TransientError)]:
        write_document(paths.RETRIES, keys=retries)


if __name__ == "__main__":
    run_stage(main)
