"""The gallery file: its container, its schema and safe writing."""
