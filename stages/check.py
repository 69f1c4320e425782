"""Stop on a bad setting before the demo is rendered. It writes nothing, so no stage depends on its code."""

from ncd.pipeline.check import check_project
from ncd.pipeline.params_file import ParamsFile
from ncd.pipeline.stage import run_stage


def main(params: ParamsFile) -> None:
    check_project(params, before_demo=True)


if __name__ == "__main__":
    run_stage(main)
