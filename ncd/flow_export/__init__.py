"""Flow of whole videos, written to files for other tools: the work behind `ncd flow`."""
