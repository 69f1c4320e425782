"""Cache the features of a frozen backbone and of the flow."""

from ncd.backbones.params import ModelParams
from ncd.features.embed import embed_dataset
from ncd.features.params import EmbedParams
from ncd.pipeline import paths
from ncd.pipeline.documents import read_document
from ncd.pipeline.params_file import ParamsFile
from ncd.pipeline.stage import run_stage
from ncd.shards.reader import Shards


def main(params: ParamsFile) -> None:
    model, embed = params.read("model", ModelParams), params.read("embed", EmbedParams)
    checksums = read_document(paths.WEIGHTS_CHECKSUMS)
    embed_dataset(Shards(paths.SHARDS), model, embed, checksums, paths.store()).save(paths.FEATURES)


if __name__ == "__main__":
    run_stage(main)
