"""Compute TV-L1 flow between each clip's sampled frames."""

from ncd.core.files import write_document
from ncd.core.machine import device_name, store_folder
from ncd.datasets.settings import DataParams
from ncd.flow.clip import flow_dataset
from ncd.flow.params import FlowParams
from ncd.video.media import read_media
from ncd.video.sampling import read_samplings
from ncd.workflow import paths
from ncd.workflow.outs import export_clips
from ncd.workflow.params import ParamsFile
from ncd.workflow.stage import run_stage


def main(params: ParamsFile) -> None:
    root, flow = paths.user_path(params.read("data", DataParams).root), params.read("flow", FlowParams)
    clips, samplings = read_media(paths.MEDIA), read_samplings(paths.SAMPLINGS)
    fields, backend = flow_dataset(root, clips, samplings, flow, device_name(), store_folder())
    export_clips(fields, paths.FLOW)
    write_document(paths.FLOW_BACKEND, device=backend)


if __name__ == "__main__":
    run_stage(main)
