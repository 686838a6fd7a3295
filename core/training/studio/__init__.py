"""Train the adapter of the `studio` model."""
