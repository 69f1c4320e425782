"""The report: one HTML file in which a person looks at the discovered groups and names them."""
