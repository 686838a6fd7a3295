"""What a study found: figures, tables and plots."""
