"""Self-contained HTML reports, made from results and plots."""
