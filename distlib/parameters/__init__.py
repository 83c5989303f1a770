"""How a law declares, takes in, checks and saves its parameters."""
