"""One module a case. Its `run()` yields a `harness.Line` for each comparison."""
