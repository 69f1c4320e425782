"""WebDataset shards: writing, reading and augmentation."""
