"""Scores for captions and maps."""
