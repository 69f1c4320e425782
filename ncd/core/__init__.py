"""What all other packages rest on: settings, files, the store and the parallel map."""
