"""TV-L1 optical flow. Names load on first use, so that `ncd --help` needs no numpy. The first call compiles."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from ncd.flow.api import tvl1 as tvl1
    from ncd.flow.api import tvl1_stream as tvl1_stream
    from ncd.flow.devices import resolve_device as resolve_device

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submod_attrs={"api": ["tvl1", "tvl1_stream"], "devices": ["resolve_device"]}
)
