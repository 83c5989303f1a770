"""What the tests share: tables of laws, the oracle, and stand-ins for a GPU."""
