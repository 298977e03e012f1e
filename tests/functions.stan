// Calls each shared function on fixed inputs, so that tests can check them one at a time.
functions {
  #include functions/all.stan
}
data {
  matrix[5, 5] cov;
  vector[5] value;
  array[5] int side;
  vector[2] depth;
  vector[13] axis_cov;
  matrix[6, 2] surfaces;
}
parameters {
  vector[1] scale_free;
  real place_free;
}
transformed parameters {
  real scale = positive_jacobian(scale_free, 0.5)[1];
  real place = stretched_jacobian(place_free, 1, 0.3);
}
model {
  scale ~ normal(0, 2);
  place ~ normal(1.5, 0.7);
}
generated quantities {
  vector[3] tails = [log_tail(1, -1), log_tail(1, 1), log_tail(20, 1)]';
  vector[2] quantiles = [within_tail(log_tail(1, 1), 1, 0), within_tail(log_tail(-12, -1), -1, 0)]';
  vector[5] filled = censored_normal(value, side, depth, cov).1;
  real given_depth = censored_normal(value, side, depth, cov).2;
  real at_random_depth = censored_normal(value, side, normals_rng(2, 1)[, 1], cov).2;
  vector[5] redrawn = censored_gibbs_rng(filled, value, side, inverse_of(cov), 20);
  vector[5] centre = given_others(value[1:4], cov, inverse_of(cov[1:4, 1:4])).1;
  vector[5] spread = given_others(value[1:4], cov, inverse_of(cov[1:4, 1:4])).2;
  matrix[2, 6] times = kronecker_times(axis_cov, {2, 3}, surfaces, 0);
  matrix[2, 6] times_root = kronecker_times(axis_cov, {2, 3}, surfaces, 1);
  matrix[2, 6] centred = zero_sum_tables(surfaces, 2, 3);
  matrix[2, 2] summed = sum_by_cell(surfaces, {1, 2, 2, 1, 1, 1}, 2);
  vector[3] unlike = unlikeness([1, 0, 0.5]', {0, 1, 1}, [0.25]');
  real pit_below = censored_pit_rng(0, -1);
  real out_of_reach = censored_log_density(positive_infinity(), -1, 0);
}
