"""Loading a network's weights, with one line for those that cannot be used."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from ncd.errors import NcdError
from ncd.features.settings import ModelParams
from ncd.features.weights import checkpoint_file

MAX_CAUSE_CHARACTERS = 160
# What torch, timm and transformers raise on a damaged file, or on one that was saved from another network.
LOADING_ERRORS = (
    AssertionError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SafetensorError,
    TypeError,
    ValueError,
)
# Training scripts keep the weights under one of these, beside the optimiser's state.
WRAPPERS = ("model_state", "state_dict", "model")


@contextmanager
def refusing_bad_weights(name: str, network: str) -> Iterator[None]:
    refusal = f"model.weights: cannot load {name} as {network}"
    try:
        yield
    except pickle.UnpicklingError:
        # torch's own message advises turning the safety check off.
        raise NcdError(f"{refusal}: it is damaged, or holds more than tensors") from None
    except LOADING_ERRORS as error:
        cause = " ".join(str(error).split()) or type(error).__name__
        raise NcdError(f"{refusal}: {cause[:MAX_CAUSE_CHARACTERS]}") from None


def load_checkpoint(network: nn.Module, params: ModelParams, title: str, classifier: str) -> None:
    """Fill every layer of `network`, or raise. The file's layer named `classifier` is left out."""
    if params.weights is None:
        return
    path = checkpoint_file(params.backbone, params.weights)
    # A download is named by its file, which is what to delete if it is damaged.
    with refusing_bad_weights(str(path), title):
        state: Any = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
        for wrapper in WRAPPERS:
            if isinstance(state, dict) and wrapper in state:
                state = state[wrapper]
        if not isinstance(state, dict):
            raise ValueError("it holds no state dict")
        network.load_state_dict({key: state[key] for key in state if not str(key).startswith(f"{classifier}.")})
