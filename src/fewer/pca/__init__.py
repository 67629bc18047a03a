"""Principal component analysis, written once against `Rows`."""
