"""Train the judge on made-up errors, and fit it to a study's ratings."""
