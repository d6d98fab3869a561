"""A page in, a reading out; and the ladder that decides which reading a page keeps."""
