"""Studies and their ratings. Nothing here knows a model or a web framework."""
