"""Modules that run inside the emulator, copied beside `edge`."""
