"""Score files of results against references."""
