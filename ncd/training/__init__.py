"""What every method trains with: its inputs, the loop and the saved model."""
