"""Laws whose parameters or draws are vectors. `distlib.distributions` exports them."""
