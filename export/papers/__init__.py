"""The experiments of the two papers, rerun on Wang's 1,000 images. docs/papers.md holds the results."""
