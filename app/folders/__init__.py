"""Caption a folder for the browser, and turn any run into a review."""
