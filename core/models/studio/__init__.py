"""The default model: SmolVLM-256M with an adapter."""
