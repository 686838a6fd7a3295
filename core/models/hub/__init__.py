"""`hf:` models: any image-to-text model that transformers loads without running the repository's own code."""
