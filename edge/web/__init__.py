"""The live page and its HTTP interface. See docs/serve.md."""
