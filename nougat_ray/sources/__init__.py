"""Find documents, and open them as pages."""
