"""Things on a fixed camera's background: the background model and segmentation."""
