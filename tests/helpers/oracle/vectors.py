"""The textbook densities of vectors, in mpmath."""

import mpmath as mp


def _exact(values):
    return [mp.mpf(float(x)) for x in values]


def log_beta(alpha):
    return sum(map(mp.loggamma, alpha)) - mp.loggamma(sum(alpha))


def dirichlet_log_density(alpha, x):
    alpha, x = _exact(alpha), _exact(x)
    logs = (0 if a == 1 else (a - 1) * mp.log(share / sum(x)) for a, share in zip(alpha, x, strict=True))
    return sum(logs) - log_beta(alpha)


def dirichlet_cross_entropy(alpha, other):
    alpha, other = _exact(alpha), _exact(other)
    of_total = mp.digamma(sum(alpha))
    return log_beta(other) - sum(
        (b - 1) * (mp.digamma(a) - of_total) for a, b in zip(alpha, other, strict=True)
    )


def _cholesky(matrix):
    return mp.cholesky(mp.matrix([_exact(row) for row in matrix]), tol=0)


def _squared_length(factor, vector):
    solved = []
    for i, entry in enumerate(vector):
        solved.append((entry - sum(factor[i, j] * y for j, y in enumerate(solved))) / factor[i, i])
    return sum(y * y for y in solved)


def _log_volume(factor):
    return sum(mp.log(factor[i, i]) for i in range(factor.rows))


def t_log_density(df, location, matrix, x):
    """An infinite `df` gives the normal. The point may have more digits than a double."""
    factor, length, df = _cholesky(matrix), len(x), mp.mpf(df)
    q = _squared_length(factor, [mp.mpf(a) - b for a, b in zip(x, _exact(location), strict=True)])
    if df == mp.inf:
        return -(q + length * mp.log(2 * mp.pi)) / 2 - _log_volume(factor)
    constant = mp.loggamma((df + length) / 2) - mp.loggamma(df / 2) - length * mp.log(df * mp.pi) / 2
    return constant - _log_volume(factor) - (df + length) / 2 * mp.log1p(q / df)


def t_entropy(df, matrix):
    length, df = len(matrix), mp.mpf(df)
    peak = t_log_density(df, [0] * length, matrix, [0] * length)
    if df == mp.inf:
        return length / 2 - peak
    return (df + length) / 2 * (mp.digamma((df + length) / 2) - mp.digamma(df / 2)) - peak


def normal_divergence(mu, matrix, other_mu, other_matrix):
    own, other = _cholesky(matrix), _cholesky(other_matrix)
    shift = [a - b for a, b in zip(_exact(mu), _exact(other_mu), strict=True)]
    squares = sum(_squared_length(other, column) for column in [shift, *own.T.tolist()])
    return (squares - len(mu)) / 2 + _log_volume(other) - _log_volume(own)


def latent_at(log_survival, df):
    """Return the standard t or normal variable with this upper tail, which is at most a half."""

    def log_tail(log_t):
        t = mp.exp(log_t)
        if df == mp.inf:
            return mp.log(mp.ncdf(-t))
        return mp.log(mp.betainc(mp.mpf(df) / 2, 0.5, 0, df / (df + t * t), regularized=True) / 2)

    low, high = mp.mpf(-40), mp.mpf(20) if df == mp.inf else 20 - 2 * log_survival / df
    for _ in range(110):
        middle = (low + high) / 2
        low, high = (middle, high) if log_tail(middle) > log_survival else (low, middle)
    return mp.exp(low)
