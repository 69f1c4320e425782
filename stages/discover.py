"""Train the discovery method named on the command line."""

import sys

from ncd.discovery.params import SHARED_SECTIONS, DiscoveryParams
from ncd.discovery.run import run_discovery
from ncd.pipeline import paths
from ncd.pipeline.documents import read_document
from ncd.pipeline.params_file import ParamsFile
from ncd.pipeline.stage import run_stage
from ncd.training.setup import read_setup


def main(params: ParamsFile) -> None:
    name = sys.argv[1]
    settings = params.plain(SHARED_SECTIONS) | read_document(paths.METHOD_SETTINGS / f"{name}.json")
    clusters = params.read("discovery", DiscoveryParams).clusters
    run_discovery(name, read_setup(settings), clusters, settings, paths.DISCOVERY / name)


if __name__ == "__main__":
    run_stage(main)
