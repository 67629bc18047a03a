"""Side-by-side timings. Each module in `cases` defines the case of its own name."""
