"""Each family's functions, summaries and draws, and the special functions under them."""
