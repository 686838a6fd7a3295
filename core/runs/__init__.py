"""Caption many files, so that an interrupted run continues and nothing already written is lost."""
