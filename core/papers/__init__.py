"""A file for each paper: the module that it introduced, and how that is trained. `models/catalogue.toml` lists them."""
