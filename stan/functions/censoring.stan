/**
 * Log probability that a standard normal lies on one side of a limit.
 *
 * Written with the lower tail only, which stays accurate far beyond 8 standard deviations.
 *
 * @param limit In standard deviations
 * @param side -1 for below the limit, 1 for above
 */
real log_tail(real limit, int side) {
  return std_normal_lcdf(-side * limit | );
}

/**
 * A standard normal that is known to lie in a tail.
 *
 * @param log_mass Log probability of the tail
 * @param side -1 for the lower tail, 1 for the upper
 * @param depth A standard normal, mapped onto the tail quantile for quantile
 */
real within_tail(real log_mass, int side, real depth) {
  return -side * std_normal_log_qf(log_mass + std_normal_lcdf(depth | ));
}

/**
 * A centred multivariate normal whose last values are censored.
 *
 * Each censored value is placed within its tail given all the values before it. Its depth is then
 * nearly independent of the covariance, which keeps the sampler's trajectories short.
 *
 * @param value Observed values, then the limits of the censored ones
 * @param side For each value: -1 below its limit, 0 observed, 1 above
 * @param depth One standard normal parameter for each censored value
 * @param cov Covariance of the values
 * @return The values with the censored ones filled in, and the log density
 */
tuple(vector, real) censored_normal(vector value, array[] int side, vector depth, matrix cov) {
  int n = rows(value);
  int n_seen = n - rows(depth);
  matrix[n, n] L = cholesky_decompose(cov);
  vector[n] white;
  vector[n] filled = value;
  real log_density = 0;
  if (n_seen > 0) {
    white[1:n_seen] = mdivide_left_tri_low(L[1:n_seen, 1:n_seen], value[1:n_seen]);
    log_density = -0.5 * (dot_self(white[1:n_seen]) + n_seen * log(2 * pi()))
                  - sum(log(diagonal(L)[1:n_seen]));
  }
  for (i in n_seen + 1:n) {
    real centre = dot_product(L[i, 1:i - 1], white[1:i - 1]);
    real log_mass = log_tail((value[i] - centre) / L[i, i], side[i]);
    white[i] = within_tail(log_mass, side[i], depth[i - n_seen]);
    filled[i] = centre + L[i, i] * white[i];
    log_density += log_mass;
  }
  return (filled, log_density);
}

/**
 * The same for censored values in any order, at random depths. The density is then an unbiased
 * estimate, and with the filled values it makes an importance sample.
 *
 * @param value Observed values, or the limits of censored ones
 * @param side For each value: -1 below its limit, 0 observed, 1 above
 * @param log_jacobian Log slope of each value with respect to its yield
 * @param L Cholesky factor of the covariance
 */
tuple(vector, real) censored_normal_rng(vector value, array[] int side, vector log_jacobian, matrix L) {
  vector[rows(value)] white = zeros_vector(rows(value));
  real log_density = 0;
  for (i in 1:rows(value)) {
    real z = (value[i] - L[i] * white) / L[i, i];
    real own = censored_log_density(z, side[i], log_jacobian[i] - log(L[i, i]));
    white[i] = side[i] == 0 ? z : within_tail(own, side[i], std_normal_rng());
    log_density += own;
  }
  return (L * white, log_density);
}

/**
 * Redraw the censored values of a centred multivariate normal, each given all the others.
 *
 * @param value Current values
 * @param limit Limits of the censored values
 * @param side For each value: -1 below its limit, 0 observed, 1 above
 * @param precision Inverse covariance of the values
 * @param sweeps How often to visit each value
 */
vector censored_gibbs_rng(vector value, vector limit, array[] int side, matrix precision, int sweeps) {
  vector[rows(value)] drawn = value;
  for (sweep in 1:sweeps) {
    for (i in 1:rows(value)) {
      if (side[i] != 0) {
        real spread = inv_sqrt(precision[i, i]);
        real centre = drawn[i] - dot_product(precision[, i], drawn) / precision[i, i];
        real log_mass = log_tail((limit[i] - centre) / spread, side[i]);
        drawn[i] = centre + spread * within_tail(log_mass, side[i], std_normal_rng());
      }
    }
  }
  return drawn;
}

/**
 * Log density of one yield, or its log tail probability if it is censored.
 *
 * @param z The yield or limit in standard deviations of its forecast; infinite if out of reach
 * @param side -1 below the limit, 0 observed, 1 above
 * @param log_jacobian Log slope of z with respect to the yield
 */
real censored_log_density(real z, int side, real log_jacobian) {
  if (is_inf(z)) {
    return side * z < 0 ? 0 : negative_infinity();
  }
  return side == 0 ? std_normal_lpdf(z | ) + log_jacobian : log_tail(z, side);
}

/**
 * Probability integral transform of one yield, drawn uniformly over the tail if it is censored.
 *
 * @param z The yield or limit in standard deviations of its forecast
 * @param side -1 below the limit, 0 observed, 1 above
 */
real censored_pit_rng(real z, int side) {
  return side == 0 ? Phi(z) : Phi(z) + uniform_rng(0, 1) * ((side > 0) - Phi(z));
}
