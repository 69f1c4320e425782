"""Compute TV-L1 flow between each clip's sampled frames."""

from ncd.datasets.media import read_media
from ncd.datasets.params import DataParams
from ncd.flow.clip import flow_dataset
from ncd.flow.params import FlowParams
from ncd.pipeline import paths
from ncd.pipeline.documents import write_document
from ncd.pipeline.params_file import ParamsFile
from ncd.pipeline.stage import run_stage
from ncd.runtime import device_name
from ncd.video.decode import segments_by_key
from ncd.video.sampling import read_samplings


def main(params: ParamsFile) -> None:
    segments = segments_by_key(paths.user_path(params.read("data", DataParams).root), read_media(paths.MEDIA))
    samplings = read_samplings(paths.SAMPLINGS)
    flow = params.read("flow", FlowParams)
    backend = flow_dataset(segments, samplings, flow, device_name(), paths.store(), paths.FLOW)
    write_document(paths.FLOW_BACKEND, device=backend)


if __name__ == "__main__":
    run_stage(main)
