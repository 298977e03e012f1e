// What `plateau` and `kinetics` share: a Gaussian process over the conditions, and its priors.

/**
 * The covariance between two runs, for each of several patterns:
 *
 *   scale[1]^2 + scale[2]^2 * product over factors of correlation + scale[3]^2 * (same condition)
 *
 * @param scale Standard deviations of the intercept, the surface, and a condition's own scatter.
 *   The fourth, that of the coefficients of any linear terms, is applied by the caller
 * @param correlation For each kind of pair of levels, from `level_correlation`
 * @param patterns The kind of pair for each factor and pattern, and 1 where all are a level with itself
 */
vector gp_covariance(vector scale, vector correlation, tuple(array[,] int, vector) patterns) {
  vector[rows(patterns.2)] product = square(scale[2]) * correlation[patterns.1[1]];
  for (k in 2:size(patterns.1)) {
    product .*= correlation[patterns.1[k]];
  }
  if (scale[3] > 0) {
    product += square(scale[3]) * patterns.2;
  }
  return square(scale[1]) + product;
}

/**
 * Each predictor's coefficient in a surface of unit variance. What their squares leave goes to the
 * Gaussian process. A normal `free` gives a peak at zero and long tails, so a useless predictor
 * fades out and a good one is not held back.
 */
vector predictor_parts(vector free) {
  vector[rows(free)] against_the_rest = sinh(free) / 8;
  return against_the_rest / sqrt(1 + dot_self(against_the_rest));
}

/** The places of the runs that are not censored. */
array[] int observed_runs(array[] int cens) {
  return sort_indices_asc(abs(cens))[1:size(cens) - sum(abs(cens))];
}

/**
 * The terms of a quadratic, as a DoE package fits it: each setting, and the product of every two.
 * They are scaled so that their sum varies as much with any number of settings as with three.
 *
 * @param x A column for each setting, from 0 to 1
 */
matrix quadratic_terms(matrix x) {
  int n = cols(x);
  matrix[rows(x), (n * (n + 3)) %/% 2] terms;
  terms[, 1:n] = 2 * x - 1;
  int last = n;
  for (f in 1:n) {
    terms[, last + 1:last + f] = diag_pre_multiply(terms[, f], terms[, 1:f]);
    last += f;
  }
  return 3 / sqrt(last) * terms;
}
