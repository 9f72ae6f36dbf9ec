"""One reader per file format. `reader.read_document` selects the reader for a path."""
