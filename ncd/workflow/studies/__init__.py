"""`ncd study`: a set of DVC experiments, with its table and figures."""
