"""Compute the features of each recording's steps."""

import logging

from ncd.core.files import read_document, write_document
from ncd.core.hashes import Source
from ncd.core.machine import store_folder
from ncd.datasets.settings import DataParams
from ncd.errors import TransientError, printable
from ncd.features.settings import StepParams
from ncd.workflow import paths
from ncd.workflow.outs import export_clips
from ncd.workflow.params import ParamsFile
from ncd.workflow.stage import run_stage

logger = logging.getLogger("ncd.steps")


def main(params: ParamsFile) -> None:
    files, bad = read_document(paths.RECORDING_FILES)["paths"], []
    if files:
        from ncd.features.steps.recordings import StepStore

        root = paths.user_path(params.read("data", DataParams).root)
        store = StepStore(params.read("steps", StepParams), store_folder())
        entries, failures = store.fill({key: Source(root, path, key) for key, path in files.items()}, True, False)
        export_clips(entries, paths.STEPS)
        write_document(
            paths.STEPS_ORIGIN, settings=store.settings.model_dump(), provenance=store.provenance.model_dump()
        )
        for key, error in failures.items():
            logger.warning("%s is left out: %s", printable(files[key]), error)
            bad.append({"key": key, "path": files[key], "reason": str(error)})
        # DVC hashes this dependency after the stage, and the next scan empties it. So these are tried again.
        if retries := [key for key, error in failures.items() if isinstance(error, TransientError)]:
            write_document(paths.RECORDING_RETRIES, keys=retries)
    write_document(paths.BAD_RECORDINGS, clips=bad)


if __name__ == "__main__":
    run_stage(main)
