"""Changing a gallery: enrolment, and a learner for each job."""
