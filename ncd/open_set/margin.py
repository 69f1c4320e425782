"""Our detector: far from every known class, or nearer to unfamiliar unlabelled footage than to labelled footage.

The first test is the cosine to the nearest class mean. The second can only add suspicion, so an action that
is not in the unlabelled footage is judged by the first alone.
"""

import torch

from ncd.open_set.means import MeansDetector
from ncd.open_set.params import MarginParams
from ncd.training.data import Encoder
from ncd.training.method import Settings

SELF_TRAINING_ROUNDS = 5


class Model(MeansDetector):
    familiar: torch.Tensor
    unfamiliar: torch.Tensor

    def __init__(self, encoder: Encoder, classes: list[str], novel_count: int, settings: Settings) -> None:
        super().__init__(encoder, classes, novel_count, settings)
        self.params = MarginParams.model_validate(settings["margin"])
        self.register_buffer("familiar", torch.zeros(0, encoder.width))
        self.register_buffer("unfamiliar", torch.zeros(0, encoder.width))
