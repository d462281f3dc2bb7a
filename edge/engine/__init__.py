"""The hot loops. Each exists in numpy, as its definition, and in C (`c/`), and the two give the same bytes.

A kernel module keeps the reference and the call to C side by side, and picks one with `if backend.library is None`.
"""
