"""What the papers' models share. Each is a small head over the same frozen encoders, words and projections."""
