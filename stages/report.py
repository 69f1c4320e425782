"""Write the page in which the discovered groups are looked at and named."""

from ncd.datasets.params import DataParams
from ncd.pipeline import paths
from ncd.pipeline.params_file import ParamsFile
from ncd.pipeline.stage import run_stage
from ncd.report.inputs import read_inputs
from ncd.report.page import write_report
from ncd.shards.reader import Shards


def main(params: ParamsFile) -> None:
    write_report(read_inputs(params.read("data", DataParams).labels), Shards(paths.SHARDS), paths.REPORT)
    print(f"Open {paths.REPORT} in a browser")


if __name__ == "__main__":
    run_stage(main)
