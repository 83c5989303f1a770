"""What every law shares, and the laws that are made of others or written by users."""
