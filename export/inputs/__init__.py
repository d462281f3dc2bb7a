"""What a build starts from: its photos, and all that it must keep of earlier galleries."""
