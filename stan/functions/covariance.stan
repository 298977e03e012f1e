/**
 * Variance of each row's noise, with a trace added so that equal yields cannot make it vanish.
 *
 * @param noise Standard deviation of each row's noise
 * @param typical A typical spread on the same scale
 */
vector noise_variance(vector noise, real typical) {
  return square(noise) + square(0.005 * typical);
}

/**
 * One less the correlation at each gap: the gap itself between names, and a squared exponential
 * between numbers.
 *
 * @param gap Distances between levels
 * @param gap_numeric For each gap, the number of its length scale, or 0 if it is between names
 * @param length_scale One for each numeric factor
 */
vector unlikeness(vector gap, array[] int gap_numeric, vector length_scale) {
  vector[rows(length_scale)] rate = -0.5 ./ square(length_scale);
  vector[rows(gap)] unlike = gap;
  for (g in 1:rows(gap)) {
    if (gap_numeric[g] > 0) {
      unlike[g] = -expm1(rate[gap_numeric[g]] * square(gap[g]));
    }
  }
  return unlike;
}

/**
 * The covariance between the levels of one factor.
 *
 * @param gap_cov Covariance at each gap
 * @param level_gap The gap between every two levels of every factor
 * @param start Where this factor's table starts in level_gap
 * @param n Its number of levels
 */
matrix between_levels(vector gap_cov, array[] int level_gap, int start, int n) {
  return to_matrix(gap_cov[segment(level_gap, start, n * n)], n, n);
}

/** Covariance of n standard normals that sum to zero. It is its own square root. */
matrix zero_sum(int n) {
  return identity_matrix(n) - 1.0 / n;
}

/** A square root of a covariance, which may be singular. */
matrix root(matrix cov) {
  return cholesky_decompose(add_diag(cov, 1e-8 * (1 + cov[1, 1])));
}

/** The inverse of a covariance. */
matrix inverse_of(matrix cov) {
  if (rows(cov) == 0) {
    return cov;
  }
  return crossprod(mdivide_left_tri_low(cholesky_decompose(cov), identity_matrix(rows(cov))));
}

/**
 * Forecast every row of a centred multivariate normal from the other known rows.
 *
 * @param known Values of the first rows; any further rows are held out
 * @param cov Covariance of all the rows
 * @param precision Inverse covariance of the known rows
 * @return The mean and standard deviation of each row's forecast
 */
tuple(vector, vector) given_others(vector known, matrix cov, matrix precision) {
  int n = rows(known);
  vector[rows(cov)] centre = zeros_vector(rows(cov));
  vector[rows(cov)] spread = diagonal(cov);
  if (n > 0) {
    vector[n] pull = precision * known;
    spread[1:n] = inv(diagonal(precision));
    centre[1:n] = known - spread[1:n] .* pull;
    if (rows(cov) > n) {
      matrix[rows(cov) - n, n] cross = cov[n + 1:, 1:n];
      centre[n + 1:] = cross * pull;
      spread[n + 1:] -= rows_dot_product(cross * precision, cross);
    }
  }
  return (centre, sqrt(spread));
}
