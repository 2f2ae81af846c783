"""One reader per layout. Each lists images and labels from names and tables, and decodes nothing."""
