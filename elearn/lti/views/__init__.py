"""The pages of a launch. They work in the LMS's frame, so none relies on a cookie."""
