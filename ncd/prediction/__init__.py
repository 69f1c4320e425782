"""Running a saved open-world model on new videos."""
