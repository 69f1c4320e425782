"""Check the params, and record what DVC cannot watch itself: videos, labels, local weights, methods' settings."""

from ncd.backbones.checksums import weights_checksums
from ncd.backbones.params import ModelParams
from ncd.datasets.annotations import write_annotations
from ncd.datasets.answers import labels_by_key
from ncd.datasets.labels_file import LabelsFile
from ncd.datasets.media import write_media
from ncd.datasets.params import DataParams, SplitParams
from ncd.datasets.scan import scan
from ncd.datasets.windows import Windowing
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
    data = params.read("data", DataParams)
    root = paths.user_path(data.root)
    windowing = Windowing(data.max_unlabelled_seconds, data.window_seconds, paths.store())
    media, annotations = scan(root, clips, hash_cache, windowing)
    write_media(paths.MEDIA, media)
    write_annotations(paths.ANNOTATIONS, annotations)
    labels = LabelsFile.read(paths.user_path(data.labels))
    answers = labels_by_key(labels, root, annotations, params.read("split", SplitParams), hash_cache)
    write_document(paths.ANSWERS, labels=answers, rows=labels.plain_rows())
    weights = params.read("model", ModelParams).weights
    write_document(paths.WEIGHTS_CHECKSUMS, files=weights_checksums(weights, hash_cache))
    # All stages of a DVC matrix list the same params, so `loss` alone could not rerun NEV-NCD alone.
    for method, sections in (discovery.METHOD_SECTIONS | open_set.METHOD_SECTIONS).items():
        write_document(paths.METHOD_SETTINGS / f"{method}.json", **params.plain(sections))


if __name__ == "__main__":
    run_stage(main)
