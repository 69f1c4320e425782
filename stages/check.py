"""Stop on an impossible split before the demo is rendered. It writes nothing, so no stage depends on its code."""

from ncd.workflow.check import check_dataset
from ncd.workflow.params import ParamsFile
from ncd.workflow.stage import run_stage


def main(params: ParamsFile) -> None:
    check_dataset(params, before_demo=True)


if __name__ == "__main__":
    run_stage(main)
