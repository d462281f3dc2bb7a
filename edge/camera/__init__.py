"""Cameras, videos and streams: reading their frames, answering for each, and teaching from them."""
