"""Render the demo's videos."""

from ncd.datasets.demo.plan import DemoParams
from ncd.datasets.demo.render import render_demo
from ncd.workflow import paths
from ncd.workflow.params import ParamsFile
from ncd.workflow.stage import run_stage


def main(params: ParamsFile) -> None:
    render_demo(params.read("demo", DemoParams), paths.DEMO)


if __name__ == "__main__":
    run_stage(main)
