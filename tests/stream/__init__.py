"""One seed gives the same numbers everywhere, and in every release."""
