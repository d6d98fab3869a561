"""Lines of text placed on a page, to paragraphs in reading order."""
