"""`critique` (Cui et al., 2018): the chance that a person wrote a caption, by a trained classifier."""
