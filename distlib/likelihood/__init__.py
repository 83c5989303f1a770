"""A fit's data and models, and the likelihood that they give."""
