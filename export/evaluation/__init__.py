"""Scoring a gallery on queries, comparing methods, and the reports of both."""
