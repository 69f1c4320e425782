"""Writing the flow of whole videos to files for other tools: the work behind `ncd flow`."""
