"""Comparisons with other programs. Start them with benches/compare/run."""
