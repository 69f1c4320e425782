"""The loop that joins both papers: group what is unknown, have it named, and recognise it from then on."""
