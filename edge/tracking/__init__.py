"""From each frame's answer to events: tracks, lines, debouncing and routes."""
