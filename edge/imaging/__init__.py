"""Pictures: frames, decoding, colour, folders of photos and drawing."""
