"""Laws whose draws are vectors. `distlib.distributions` exports them."""
