//| about = "a censored logit with a learned ceiling and interactions of every order"
//| below = 1
//| above = 99.5
//| interactions = "none"
//| ceiling = "ceiling"
//| [priors]
//| intercept = [-1, 1.5]
//| main_scale = [0.8, 0.7]
//| pair_scale = [0.5, 0.7]
//| product_scale = [1.5, 0.5]
//| weight = [-0.5, 1.2]
//| length_scale = [0.6, 0.5]
//| noise = [0.3, 0.6]
//| floor_gap = [2, 1]
//| full_share = 0.3

functions {
  #include functions/all.stan

  vector to_latent(vector y, vector link) {
    return log(y + link[1]) - log(fmax(link[2] - y, 0));
  }
  vector to_yield(vector latent, vector link) {
    return (link[1] + link[2]) * inv_logit(latent) - link[1];
  }
  vector log_slope(vector y, vector link) {
    return log(link[1] + link[2]) - log(y + link[1]) - log(link[2] - y);
  }
}
data {
  #include blocks/data.stan
  vector[2] prior_intercept;
  vector[2] prior_main_scale;
  vector[2] prior_pair_scale;
  vector[2] prior_product_scale;
  vector[2] prior_weight;
  vector[2] prior_length_scale;
  vector[2] prior_noise;
  vector[2] prior_floor_gap;
  real prior_full_share;
}
transformed data {
  #include blocks/indices.stan
  real highest = fmax(1, max(y[1:n_fitted]));
}
parameters {
  real<lower=highest, upper=115> ceiling;
  real<lower=0> floor_gap;
  vector<lower=0>[n_factors] main_scale;
  vector<lower=0>[n_pairs] pair_scale;
  real<lower=0> product_scale;
  vector<lower=0, upper=1>[n_factors] weight;
  vector<lower=0>[n_factors] length_scale;
  real<lower=0> noise;
  vector[n_censored] depth;
}
transformed parameters {
  vector[2] link = [floor_gap, ceiling]';
  vector[n_gaps] alike;
  for (g in 1:n_gaps) {
    int f = gap_factor[g];
    alike[g] = is_numeric[f] ? exp(-0.5 * square(gap[g] / length_scale[f])) : 1 - gap[g];
  }
  vector[n_gaps] main_cov = square(main_scale)[gap_factor] .* alike;
  vector[n_gaps] product_cov = 1 - weight[gap_factor] .* (1 - alike);
  vector[n_rows] row_noise = rep_vector(noise, n_rows);
  #include blocks/marginal.stan
}
model {
  target += log_mix(prior_full_share, normal_lpdf(ceiling | 102, 5), log_inv_logit((102 - ceiling) / 2) - log(80));
  floor_gap ~ lognormal(log(prior_floor_gap[1]), prior_floor_gap[2]);
  main_scale ~ lognormal(log(prior_main_scale[1]), prior_main_scale[2]);
  pair_scale ~ lognormal(log(prior_pair_scale[1]), prior_pair_scale[2]);
  product_scale ~ lognormal(log(prior_product_scale[1]), prior_product_scale[2]);
  target += normal_lpdf(logit(weight) | prior_weight[1], prior_weight[2]) - sum(log(weight) + log1m(weight));
  length_scale ~ lognormal(log(prior_length_scale[1]), prior_length_scale[2]);
  noise ~ lognormal(log(prior_noise[1]), prior_noise[2]);
  depth ~ std_normal();
  target += latent_log_density + sum(log_slope(y[exact], link));
}
generated quantities {
  #include blocks/outputs.stan
  if (n_surfaces > 0) {
    matrix[n_surfaces, n_points] scatter = noise * normals_rng(n_surfaces, n_points);
    #include blocks/forecast.stan
  }
}
