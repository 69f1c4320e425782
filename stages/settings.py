"""Check `params.yaml`, and write down each listed method's settings.

All the stages of a DVC matrix list the same params. They depend on these files instead, so that a change to `loss`
reruns NEV-NCD alone.
"""

from ncd.methods import OPEN_WORLD, method_class
from ncd.workflow.check import check_settings
from ncd.workflow.params import ParamsFile
from ncd.workflow.stage import run_stage


def main(params: ParamsFile) -> None:
    check_settings(params)
    for names in [*params.method_names().values(), [OPEN_WORLD]]:
        for name in names:
            params.write_method_settings(name, method_class(name))


if __name__ == "__main__":
    run_stage(main)
