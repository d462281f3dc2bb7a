"""From a frame to an answer, and the enrolment of new pictures."""
