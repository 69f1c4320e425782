"""The features of a recording: for each half second, how the actor is shaped, how it moves and what it looks like."""
