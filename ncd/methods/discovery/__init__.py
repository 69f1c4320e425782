"""Novel category discovery."""
