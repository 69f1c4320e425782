"""The model of uncut recordings: it judges each step with its context, and joins the steps by learned durations."""
