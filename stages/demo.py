"""Render the demo's videos."""

from ncd.demo.params import DemoParams
from ncd.demo.render import render_demo
from ncd.pipeline import paths
from ncd.pipeline.params_file import ParamsFile
from ncd.pipeline.stage import run_stage


def main(params: ParamsFile) -> None:
    render_demo(params.read("demo", DemoParams), paths.DEMO)


if __name__ == "__main__":
    run_stage(main)
