"""Captioners and their registry."""
