"""`judge`: score a caption from the photo, the references or both."""
