"""Special functions, accurate in the far tails and in bounded time.

They broadcast their arguments and return float64: a CuPy array if any argument is on a GPU, else a NumPy
array, or a scalar for scalars. NaN in gives NaN out; any other argument outside its range is a ValueError.
"""

from distlib.special.bessel import log_scaled_bessel_i, scaled_bessel_i
from distlib.special.beta import (
    inverse_regularized_beta,
    inverse_regularized_beta_complement,
    log_beta,
    log_regularized_beta,
    log_regularized_beta_complement,
    regularized_beta,
    regularized_beta_complement,
)
from distlib.special.gamma import (
    digamma,
    inverse_regularized_gamma_p,
    inverse_regularized_gamma_q,
    log_gamma,
    log_regularized_gamma_p,
    log_regularized_gamma_q,
    regularized_gamma_p,
    regularized_gamma_q,
    trigamma,
)
from distlib.special.owens_t import owens_t
from distlib.special.saddle_point import deviance_part, log_binomial_probability, stirling_error
from distlib.special.zeta import hurwitz_zeta

__all__ = [
    "deviance_part",
    "digamma",
    "hurwitz_zeta",
    "inverse_regularized_beta",
    "inverse_regularized_beta_complement",
    "inverse_regularized_gamma_p",
    "inverse_regularized_gamma_q",
    "log_beta",
    "log_binomial_probability",
    "log_gamma",
    "log_regularized_beta",
    "log_regularized_beta_complement",
    "log_regularized_gamma_p",
    "log_regularized_gamma_q",
    "log_scaled_bessel_i",
    "owens_t",
    "regularized_beta",
    "regularized_beta_complement",
    "regularized_gamma_p",
    "regularized_gamma_q",
    "scaled_bessel_i",
    "stirling_error",
    "trigamma",
]
