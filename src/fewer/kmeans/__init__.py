"""K-means, written once against `Rows`."""
