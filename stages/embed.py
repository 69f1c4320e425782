"""Cache the features of a frozen backbone and of the flow. A backbone that trains end to end has none."""

import numpy as np

from ncd.core.machine import store_folder
from ncd.features.settings import EmbedParams, Recipe
from ncd.features.table import Features
from ncd.video.shards import Shards
from ncd.workflow import paths
from ncd.workflow.outs import note_origin
from ncd.workflow.params import ParamsFile
from ncd.workflow.stage import run_stage


def main(params: ParamsFile) -> None:
    recipe, shards = params.recipe(), Shards(paths.SHARDS)
    if recipe.model.is_frozen and shards.keys:
        from ncd.features.embed import embed_clips

        features, entries = embed_clips(shards, recipe, store_folder())
        note_origin(entries, paths.FEATURES)
    else:
        # Training end to end reads this one setting of `embed`, and DVC sees it through this file.
        seen = Recipe(embed=EmbedParams(mirror_invariant=recipe.embed.mirror_invariant))
        features = Features([], [], np.empty((0, 0, 0), np.float16), recipe=seen)
    features.save(paths.FEATURES)


if __name__ == "__main__":
    run_stage(main)
