"""The `shard` section."""

from pydantic import Field

from ncd.section import Section


class ShardParams(Section):
    max_megabytes: float = Field(gt=0)
