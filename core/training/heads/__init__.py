"""Train the papers' heads."""
