"""The papers' experiments. Run them with benchmarks/papers.py."""
