"""Check the params, and record what DVC cannot watch itself: the videos, local weights, each method's settings."""

from ncd.backbones.checksums import weights_checksums
from ncd.backbones.params import ModelParams
from ncd.datasets.annotations import write_annotations
from ncd.datasets.media import write_media
from ncd.datasets.params import DataParams
from ncd.datasets.roles import write_truth
from ncd.datasets.scan import scan
from ncd.discovery import params as discovery
from ncd.open_set import params as open_set
from ncd.pipeline import paths
from ncd.pipeline.check import check_project
from ncd.pipeline.documents import write_document
from ncd.pipeline.params_file import ParamsFile
from ncd.pipeline.stage import run_stage


def main(params: ParamsFile) -> None:
    clips = check_project(params)
    hash_cache = paths.store() / "hashes.json"
    media, annotations = scan(paths.user_path(params.read("data", DataParams).root), clips, hash_cache)
    write_media(paths.MEDIA, media)
    write_annotations(paths.ANNOTATIONS, annotations)
    write_truth(paths.ANSWERS, {})
    weights = params.read("model", ModelParams).weights
    write_document(paths.WEIGHTS_CHECKSUMS, files=weights_checksums(weights, hash_cache))
    # All stages of a DVC matrix list the same params, so `loss` alone could not rerun NEV-NCD alone.
    for method, sections in (discovery.METHOD_SECTIONS | open_set.METHOD_SECTIONS).items():
        write_document(paths.METHOD_SETTINGS / f"{method}.json", **params.plain(sections))


if __name__ == "__main__":
    run_stage(main)
