"""What the stages share: params, paths, the per-clip store and the parallel map."""
