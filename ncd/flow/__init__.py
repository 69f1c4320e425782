"""TV-L1 optical flow. Importing this package loads no compiler; the first call does."""

from ncd.flow.api import tvl1, tvl1_stream
from ncd.flow.devices import resolve_device

__all__ = ["resolve_device", "tvl1", "tvl1_stream"]
