"""The page in which people watch, name and correct clips: served live, or saved as the report."""
