"""Writing the flow of whole videos to files for other tools: the work behind `ncd flow`.

Nothing heavy is imported here, because `ncd --help` shows the formats.
"""

from enum import StrEnum


class FileFormat(StrEnum):
    JPG = "jpg"
    FLO = "flo"
    NPY = "npy"
    PREVIEW = "preview"
