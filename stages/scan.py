"""Record what DVC cannot watch itself: the videos, the labels, local weights and the code of the user's methods."""

from functools import partial
from itertools import chain

from ncd.core.files import write_document
from ncd.core.fingerprint import fingerprint
from ncd.core.hashes import content_hashes
from ncd.core.machine import store_folder
from ncd.datasets.clips import write_annotations
from ncd.datasets.labels import Nameable, apply_labels, label_recordings
from ncd.datasets.labels_file import LabelsFile
from ncd.datasets.layouts import read_dataset
from ncd.datasets.recordings import annotate_recordings, separate, write_recordings
from ncd.datasets.scan import scan
from ncd.datasets.settings import DataParams, SplitParams
from ncd.datasets.split import check_split
from ncd.datasets.summary import summarise
from ncd.datasets.windows import Windowing, file_seconds
from ncd.features.settings import ModelParams, StepParams
from ncd.features.weights import weights_checksums
from ncd.methods import is_import_path
from ncd.video.media import write_media
from ncd.workflow import paths
from ncd.workflow.outs import refill_store
from ncd.workflow.params import ParamsFile
from ncd.workflow.stage import run_stage


def main(params: ParamsFile) -> None:
    data, split, store = params.read("data", DataParams), params.read("split", SplitParams), store_folder()
    root = paths.user_path(data.root)
    listing = read_dataset(root, "data.root")
    print(summarise(root, listing, data, store, split).as_text(), flush=True)
    footage = separate(listing.clips, data, split, partial(file_seconds, root, store=store))
    check_split(footage.clips, split)
    labels = LabelsFile.read(paths.user_path(data.labels))
    windowing = Windowing(data.max_unlabelled_seconds, data.window_seconds, store)
    media, annotations = scan(root, footage.clips, store, windowing)
    write_media(paths.MEDIA, media)
    write_annotations(paths.ANNOTATIONS, annotations)
    # First, because pulled frames tell whether a named video that has changed is still the same.
    refill_store(store)
    hashes = content_hashes(root, {row.path for row in footage.recordings}, store)
    annotated = annotate_recordings(footage, hashes, split)
    recordings, _, labels = label_recordings(labels, root, annotated, store)
    write_recordings(paths.RECORDING_ANNOTATIONS, annotated)
    write_recordings(paths.RECORDINGS, recordings)
    write_document(paths.RECORDING_FILES, paths={recording.key: recording.path for recording in recordings})
    write_document(paths.RECORDING_WEIGHTS, files=weights_checksums(params.read("steps", StepParams).weights, store))
    write_document(paths.ANSWERS, **vars(apply_labels(labels, root, Nameable.of(annotations, split), store).answers))
    write_document(paths.WEIGHTS_CHECKSUMS, files=weights_checksums(params.read("model", ModelParams).weights, store))
    for name in chain.from_iterable(params.method_names().values()):
        code = fingerprint([name.rpartition(".")[0]]) if is_import_path(name) else None
        write_document(paths.METHOD_CODE / f"{name}.json", fingerprint=code)
    for retries in (paths.RETRIES, paths.RECORDING_RETRIES):
        write_document(retries, keys=[])


if __name__ == "__main__":
    run_stage(main)
