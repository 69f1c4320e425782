"""Novel category discovery, one file per method."""
