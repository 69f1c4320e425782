"""Everything that can be found wrong before any long work starts."""

from ncd.backbones.params import ModelParams
from ncd.datasets.layouts import list_clips
from ncd.datasets.listed import Listed, listed_from_rows
from ncd.datasets.params import DataParams, SplitParams
from ncd.datasets.split_check import check_split
from ncd.demo.params import DemoParams
from ncd.demo.plan import planned_clips
from ncd.discovery import params as discovery
from ncd.features.params import EmbedParams, FeaturesParams
from ncd.flow.params import FlowParams
from ncd.open_set import params as open_set
from ncd.open_world.params import GroupingParams, OpenWorldParams
from ncd.pipeline import paths
from ncd.pipeline.params_file import ParamsFile
from ncd.runtime import checkpoint_seconds, device_name, processes
from ncd.section import Section
from ncd.shards.params import ShardParams
from ncd.training.params import TrainParams
from ncd.video.params import DecodeParams

SECTIONS: dict[str, type[Section]] = {
    "demo": DemoParams,
    "data": DataParams,
    "split": SplitParams,
    "decode": DecodeParams,
    "flow": FlowParams,
    "shard": ShardParams,
    "model": ModelParams,
    "embed": EmbedParams,
    "features": FeaturesParams,
    "train": TrainParams,
    "discovery": discovery.DiscoveryParams,
    "network": discovery.NetworkParams,
    "loss": discovery.LossParams,
    "views": discovery.ViewsParams,
    "consensus": discovery.ConsensusParams,
    "contrastive": discovery.ContrastiveParams,
    "uno": discovery.UnoParams,
    "open_set": open_set.OpenSetParams,
    "rejection": open_set.RejectionParams,
    "stream": open_set.StreamParams,
    "growth": open_set.GrowthParams,
    "podn": open_set.PodnParams,
    "odn": open_set.OdnParams,
    "openmax": open_set.OpenMaxParams,
    "neighbours": open_set.NeighboursParams,
    "margin": open_set.MarginParams,
    "grouping": GroupingParams,
    "open_world": OpenWorldParams,
}


def check_project(params: ParamsFile, before_demo: bool = False) -> list[Listed]:
    """Check every section and that the split can be drawn, and return the dataset's clips."""
    params.refuse_other_sections(SECTIONS)
    for name, model in SECTIONS.items():
        params.read(name, model)
    for variable in (device_name, processes, checkpoint_seconds):
        variable()
    root = paths.user_path(params.read("data", DataParams).root)
    if before_demo and root == paths.DEMO.resolve():
        clips = listed_from_rows(planned_clips(params.read("demo", DemoParams)))
    else:
        clips = list_clips(root)
    check_split(clips, params.read("split", SplitParams))
    return clips
