"""The usual values of `Table.ignored`: why a column was left out."""

TEXT, IDS, COUNTER, DATES, EMPTY = "text", "IDs", "a row counter", "dates or times", "empty"
CODES, LEADING_ZEROS, TRUTH = "codes, not quantities", "codes with leading zeros", "true or false"
REFUSED, NOT_ASKED = "named in --ignore", "not named in --columns"
