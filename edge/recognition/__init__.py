"""From a frame to an answer: a recogniser for each job."""
