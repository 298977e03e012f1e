// The hierarchical analysis of variance behind the classical models, for any link without parameters.

data {
  #include blocks/data.stan
  vector[2] prior_intercept;       // normal mean and sd, on the latent scale
  real<lower=0> prior_main_scale;  // half-normal sd, as are the next two
  real<lower=0> prior_pair_scale;
  real<lower=0> prior_noise;
}
transformed data {
  #include blocks/indices.stan
  vector[0] link;                  // the link has no parameters
  real product_scale = 0;          // no interactions beyond pairs
  vector[n_gaps] product_cov = ones_vector(n_gaps);
}
parameters {
  vector[n_factors] main_free;
  vector[n_pairs] pair_free;
  vector[1] noise_free;
  vector[n_censored] depth;        // where each censored row lies within its tail
}
transformed parameters {
  vector[n_factors] main_scale = positive_jacobian(main_free, prior_main_scale / 4);
  vector[n_pairs] pair_scale = positive_jacobian(pair_free, prior_pair_scale / 4);
  real noise = positive_jacobian(noise_free, prior_noise / 4)[1];

  vector[n_gaps] main_cov = square(main_scale)[gap_factor] .* zero_sum_cov;
  vector[n_rows] row_noise = rep_vector(noise, n_rows);
  #include blocks/marginal.stan
}
model {
  main_scale ~ normal(0, prior_main_scale);
  pair_scale ~ normal(0, prior_pair_scale);
  noise ~ normal(0, prior_noise);
  depth ~ std_normal();
  target += latent_log_density;
}
generated quantities {
  #include blocks/outputs.stan
  if (n_surfaces > 0) {
    matrix[n_surfaces, n_points] scatter = noise * normals_rng(n_surfaces, n_points);
    #include blocks/forecast.stan
  }
}
