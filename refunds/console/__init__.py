"""The pages that ops and support work in."""
