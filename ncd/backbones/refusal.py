"""One line for weights that cannot be used."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager

from safetensors import SafetensorError

from ncd.errors import NcdError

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
