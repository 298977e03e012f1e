// Calls each shared function on fixed inputs, so that tests can check them one at a time.
functions {
  #include functions/ceiling.stan
  #include functions/censored_normal.stan
  #include functions/effects.stan
  #include functions/gaussian_process.stan
  #include functions/integrated_effects.stan
  #include functions/kernel.stan
  #include functions/noise.stan
  #include functions/blocks.stan
  #include functions/lattice.stan

  // The shared files call these, and the tests do not reach them.
  vector to_latent(vector y, vector link) { return y; }
  vector to_yield(vector latent, vector link) { return latent; }
  vector log_slope(vector y, vector link) { return 0 * y; }
  vector regression(real a, vector b, vector c, array[,] int d, array[,] int e) { return b; }
}
data {
  matrix[5, 5] cov;
  vector[5] value;
  array[5] int cens;
  vector[2] tail_z;
  vector[13] tables;
  matrix[6, 2] surfaces;
}
transformed data {
  matrix[2, 2] REPEATS = [[-7, 38], [-2, 22]];
}
parameters {
  vector[1] scale_free;
  real place_free;
}
transformed parameters {
  real scale = positive_jacobian(scale_free, 0.5)[1];
  real place = place_jacobian(place_free, [70]', 1);
}
model {
  scale ~ normal(0, 2);
  place ~ normal(1.5, 0.7);
}
generated quantities {
  vector[3] tails = [log_tail(1, -1), log_tail(1, 1), log_tail(20, 1)]';
  vector[2] quantiles = [within_tail(log_tail(1, 1), 1, 0), within_tail(log_tail(-12, -1), -1, 0)]';
  vector[5] filled = fill_censored(value, cens, tail_z, cov).1;
  real at_random = fill_censored(value, cens, normals_rng(2, 1)[, 1], cov).2;
  vector[5] redrawn = censored_gibbs_rng(filled, value, cens, precision_of(cov), 20);
  vector[5] left_out, left_out_pit;
  (left_out, left_out_pit) = leave_one_out_rng(value, filled, cens, precision_of(cov), ones_vector(5));
  matrix[2, 6] times = kronecker_times(tables, {2, 3}, surfaces, 0);
  matrix[2, 6] times_root = kronecker_times(tables, {2, 3}, surfaces, 1);
  vector[6] centred_table = centred(surfaces[, 1], 2);
  matrix[2, 2] summed = sum_by_cell(surfaces, {1, 2, 2, 1, 1, 1}, 2);
  vector[3] correlation = level_correlation(
      [0.5, 0.8]', [0.25]', [0.4]', 3, {(1, 0, 1, 1.0, 0.5), (2, 1, 0, 0.0, 0.0), (2, 1, 0, 0.5, 0.0)});
  matrix[1, 5] terms = quadratic_terms([[0.75, 0]]);
  vector[3] means = condition_means([1, 5, 2]', {1, 2, 1});
  matrix[2, 2] contrasts = repeat_contrasts([60, 40, 2, 50, 52, 3]', {1, 2, 3, 1, 1, 3}, {1, 1, 1, 2, 2, 2}, {0, 1});
  tuple(vector[1], real) regression_on_them = gains_given(REPEATS, 0.1, 3, normals_rng(1, 1)[, 1]);
  real log_gain = log(regression_on_them.1[1]);
  real contrasts_density = regression_on_them.2;
  real out_of_reach = censored_log_density(positive_infinity(), -1, 0);
}
