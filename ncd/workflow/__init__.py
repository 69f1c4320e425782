"""The DVC project: its paths, params and stages, `ncd init`, studies and the pull-request check."""
