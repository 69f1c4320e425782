"""From a dataset's layout to one manifest, and from the manifest to a split."""
