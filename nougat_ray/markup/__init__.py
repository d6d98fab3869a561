"""Each reader's raw output to blocks, blocks to markdown, and pages to a document."""
