"""Record what DVC cannot watch itself: the videos, the labels, local weights and the code of the user's methods."""

from itertools import chain

from ncd.core.files import write_document
from ncd.core.fingerprint import fingerprint
from ncd.core.machine import store_folder
from ncd.datasets.clips import write_annotations
from ncd.datasets.labels import LabelsFile, labels_by_key
from ncd.datasets.scan import scan
from ncd.datasets.settings import DataParams, SplitParams
from ncd.datasets.windows import Windowing
from ncd.features.settings import ModelParams
from ncd.features.weights import weights_checksums
from ncd.methods import is_import_path
from ncd.video.media import write_media
from ncd.workflow import paths
from ncd.workflow.check import check_dataset
from ncd.workflow.outs import refill_store
from ncd.workflow.params import ParamsFile
from ncd.workflow.stage import run_stage


def main(params: ParamsFile) -> None:
    clips, store = check_dataset(params), store_folder()
    data = params.read("data", DataParams)
    root = paths.user_path(data.root)
    media, annotations = scan(root, clips, store, Windowing(data.max_unlabelled_seconds, data.window_seconds, store))
    write_media(paths.MEDIA, media)
    write_annotations(paths.ANNOTATIONS, annotations)
    labels = LabelsFile.read(paths.user_path(data.labels))
    answers = labels_by_key(labels, root, annotations, params.read("split", SplitParams), store)
    write_document(paths.ANSWERS, labels=answers, rows=labels.plain_rows())
    write_document(paths.WEIGHTS_CHECKSUMS, files=weights_checksums(params.read("model", ModelParams).weights, store))
    for name in chain.from_iterable(params.method_names().values()):
        code = fingerprint([name.rpartition(".")[0]]) if is_import_path(name) else None
        write_document(paths.METHOD_CODE / f"{name}.json", fingerprint=code)
    write_document(paths.RETRIES, keys=[])
    refill_store(store)


if __name__ == "__main__":
    run_stage(main)
