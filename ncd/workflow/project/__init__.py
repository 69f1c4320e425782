"""Projects made by `ncd init`, which run the installed package."""
