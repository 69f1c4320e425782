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
from ncd.features.weights import local_weights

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
PUBLISHED = "kinetics"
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


def load_checkpoint(network: nn.Module, name: str | None, title: str, classifier: str, url: str | None) -> None:
    """Fill every layer of `network`, or raise. The file's layer named `classifier` is left out."""
    if name is None:
        return
    with refusing_bad_weights(name, title):
        state = _read(name, title, url)
        for wrapper in WRAPPERS:
            if isinstance(state, dict) and wrapper in state:
                state = state[wrapper]
        if not isinstance(state, dict):
            raise ValueError("it holds no state dict")
        network.load_state_dict({key: state[key] for key in state if not str(key).startswith(f"{classifier}.")})


def _read(name: str, title: str, url: str | None) -> Any:
    if name == PUBLISHED:
        if url is None:
            raise NcdError(f"model.weights: no library publishes Kinetics weights for {title}; give a file or null")
        return torch.hub.load_state_dict_from_url(url, map_location="cpu", weights_only=True)
    path = local_weights(name)
    if path is None or not path.is_file():
        choices = f"null, {PUBLISHED} or a file" if url else "null or a file"
        raise NcdError(f"model.weights: {name} is no file; {title} takes {choices}")
    return load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
