"""Train the critic: on a dataset, on a study, or on the two halves of a system's captions."""
