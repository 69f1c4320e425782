"""The names of the output formats, apart from their writers so that `--help` imports nothing heavy."""

from enum import StrEnum


class FileFormat(StrEnum):
    JPG = "jpg"
    FLO = "flo"
    NPY = "npy"
    PREVIEW = "preview"
