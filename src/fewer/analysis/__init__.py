"""What the table commands find: from a table and options to results in the file's own terms."""
