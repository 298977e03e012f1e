// A multivariate normal of which some values are known only to lie beyond a limit.
//
// Throughout, `cens` is -1 for a value below its limit, 0 for one that was observed and 1 for one
// above, and a censored entry holds its limit.

/** Log probability that a standard normal lies beyond `limit`. Accurate far into either tail. */
real log_tail(real limit, int cens) {
  return std_normal_lcdf(-cens * limit | );
}

/** Map a standard normal `z`, quantile for quantile, onto a tail of log probability `log_mass`. */
real within_tail(real log_mass, int cens, real z) {
  return -cens * std_normal_log_qf(log_mass + std_normal_lcdf(z | ));
}

/**
 * Fill in the censored values of a centred multivariate normal, which must come last.
 *
 * Each is placed within its tail given all the values before it. Its `tail_z` is then nearly
 * independent of the covariance, which keeps the sampler's trajectories short.
 *
 * @param tail_z One parameter for each censored value, with a standard normal prior
 * @return The values, and their log density given `tail_z`
 */
tuple(vector, real) fill_censored(vector value, array[] int cens, vector tail_z, matrix cov) {
  int n = rows(value);
  int n_observed = n - rows(tail_z);
  matrix[n, n] L = cholesky_decompose(cov);
  vector[n] whitened;
  vector[n] filled = value;
  real log_density = 0;
  if (n_observed > 0) {
    whitened[1:n_observed] = mdivide_left_tri_low(L[1:n_observed, 1:n_observed], value[1:n_observed]);
    log_density = -0.5 * (dot_self(whitened[1:n_observed]) + n_observed * log(2 * pi()))
                  - sum(log(diagonal(L)[1:n_observed]));
  }
  for (i in n_observed + 1:n) {
    real centre = dot_product(L[i, 1:i - 1], whitened[1:i - 1]);
    real log_mass = log_tail((value[i] - centre) / L[i, i], cens[i]);
    whitened[i] = within_tail(log_mass, cens[i], tail_z[i - n_observed]);
    filled[i] = centre + L[i, i] * whitened[i];
    log_density += log_mass;
  }
  return (filled, log_density);
}

/** The places in `tail_z` of the censored runs from `first` to `last`. */
array[] int censored_among(array[] int cens, int first, int last) {
  int before = sum(abs(cens[1:first - 1]));
  int count = sum(abs(cens[first:last]));
  return count > 0 ? linspaced_int_array(count, before + 1, before + count) : rep_array(0, 0);
}

/**
 * The likelihood latent ~ multi_normal(mu, covariance + terms_scale^2 terms terms' + diag(noise^2)),
 * with censoring.
 *
 * Many pairs of runs differ in the same way, and so share a covariance. Each such way is a
 * "pattern", and is worked out once. A screen of over 1,536 runs comes in several parts that are
 * taken as independent; a smaller one is a single part, and exact.
 *
 * @param covariance Between two runs, for each pattern
 * @param terms A column for each linear term, whose coefficient has sd `terms_scale`; may be none
 * @param noise Standard deviation of each run's own scatter
 * @param run_patterns The size of each part, and the pattern of every two runs within it
 */
real censored_multi_normal_lpdf(vector latent, vector mu, vector covariance,
                                data matrix terms, real terms_scale, vector noise,
                                data array[] int cens, vector tail_z,
                                data tuple(array[] int, array[] int) run_patterns) {
  real log_density = 0;
  int first = 1;
  int first_entry = 1;
  for (n in run_patterns.1) {
    int last = first + n - 1;
    matrix[n, n] cov = to_matrix(covariance[run_patterns.2[first_entry:first_entry + n * n - 1]], n, n);
    for (i in 1:n) {
      cov[i, i] += square(noise[first + i - 1]);
    }
    if (cols(terms) > 0) {
      cov += square(terms_scale) * tcrossprod(terms[first:last]);
    }
    log_density += fill_censored(latent[first:last] - mu[first:last], cens[first:last],
                                 tail_z[censored_among(cens, first, last)], cov).2;
    first += n;
    first_entry += n * n;
  }
  return log_density;
}

/** The same, with no linear terms. */
real censored_multi_normal_lpdf(vector latent, vector mu, vector covariance, vector noise,
                                data array[] int cens, vector tail_z,
                                data tuple(array[] int, array[] int) run_patterns) {
  return censored_multi_normal_lpdf(latent | mu, covariance, rep_matrix(0, size(cens), 0), 0, noise,
                                             cens, tail_z, run_patterns);
}

// The rest is for generated quantities.

/** The inverse of a covariance. */
matrix precision_of(matrix cov) {
  if (rows(cov) == 0) {
    return cov;
  }
  return crossprod(mdivide_left_tri_low(cholesky_decompose(cov), identity_matrix(rows(cov))));
}

/** Redraw each censored entry of a centred multivariate normal given the others, `sweeps` times. */
vector censored_gibbs_rng(vector value, vector limit, array[] int cens, matrix precision, int sweeps) {
  vector[rows(value)] drawn = value;
  for (sweep in 1:sweeps) {
    for (i in 1:rows(value)) {
      if (cens[i] != 0) {
        real spread = inv_sqrt(precision[i, i]);
        real centre = drawn[i] - dot_product(precision[, i], drawn) / precision[i, i];
        real log_mass = log_tail((limit[i] - centre) / spread, cens[i]);
        drawn[i] = centre + spread * within_tail(log_mass, cens[i], std_normal_rng());
      }
    }
  }
  return drawn;
}

/**
 * The screen's residuals, with each censored one where the likelihood placed it. An approximate fit
 * places them only roughly, and `censored_gibbs_rng` then revises them in the light of each other.
 *
 * @param cov Of all the runs, noise included
 * @param part_size As in the likelihood
 */
vector filled_screen(vector residual, array[] int cens, vector tail_z, matrix cov, array[] int part_size) {
  if (rows(tail_z) == 0) {
    return residual;
  }
  vector[rows(residual)] filled;
  int first = 1;
  for (n in part_size) {
    int last = first + n - 1;
    filled[first:last] = fill_censored(residual[first:last], cens[first:last],
                                       tail_z[censored_among(cens, first, last)],
                                       cov[first:last, first:last]).1;
    first += n;
  }
  return filled;
}

/**
 * Log density of one result, or its log tail probability if it is censored.
 *
 * @param z The result in standard deviations of its forecast; infinite if the link cannot reach it
 * @param log_jacobian Log slope of z with respect to the yield
 */
real censored_log_density(real z, int cens, real log_jacobian) {
  if (is_inf(z)) {
    return cens * z < 0 ? 0 : negative_infinity();
  }
  return cens == 0 ? std_normal_lpdf(z | ) + log_jacobian : log_tail(z, cens);
}

/**
 * Score each run against the forecast that the other runs make of it.
 *
 * @param residual With limits for the censored runs
 * @param filled The same, with those filled in
 * @param log_jacobian Log slope of each residual with respect to its yield
 * @return Log densities, and probability integral transforms (uniform over the tail if censored)
 */
tuple(vector, vector) leave_one_out_rng(vector residual, vector filled, array[] int cens,
                                        matrix precision, vector log_jacobian) {
  int n = rows(residual);
  vector[n] spread = inv_sqrt(diagonal(precision));
  vector[n] z = (residual - filled) ./ spread + spread .* (precision * filled);
  vector[n] log_lik;
  vector[n] pit = Phi(z);
  for (i in 1:n) {
    log_lik[i] = censored_log_density(z[i], cens[i], log_jacobian[i] - log(spread[i]));
    if (cens[i] != 0) {
      pit[i] += uniform_rng(0, 1) * ((cens[i] > 0) - pit[i]);
    }
  }
  return (log_lik, pit);
}
