"""The report: one HTML file in which a person looks at the discovered clusters and names them."""
