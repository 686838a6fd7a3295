"""What each family of papers claimed, measured on the shipped weights with `studio` beside them."""
