"""What a pull request is checked for, and told."""
