//| about = "a censored logit with a learned ceiling and interactions of every order"
//| below = 1
//| above = 99.5
//| interactions = "none"
//| ceiling = "ceiling"
//| uses = ["repeats", "knowledge"]
//|
//| [priors]                     # [mean, sd] of a normal on the scale noted
//| intercept = [-0.5, 1]        # latent
//| ceiling = [0.9, 1.8]         # logit of its place from 2% to 105%
//| sharpness = [3.4, 0.4]       # log
//| floor_gap = [1.3, 1.3]       # log, in percent of the ceiling
//| product_scale = [1.1, 0.4]   # log
//| weight = [-0.4, 1.1]         # logit, for each of three factors
//| weight_shared = 0.8          # sd of a shift common to all the weights
//| length_scale = [0, 0.5]      # log, in shares of a numeric factor's range
//| noise = [-1.3, 0.7]          # log
//| pair_scale = [-0.7, 0.7]     # log; only with `interactions`
//| repeat_noise = [-1.2, 0.9]   # log; only with replicates and no stated assay error
//| kinship = [-0.3, 1.4]        # logit; only with a similarity between levels
//| predictor = [0.3, 1]         # see predictor_parts; only with predictors

// latent = intercept + predictors + a Gaussian process over the conditions + noise,
// and yield = link(latent).
// Two conditions are alike to the extent that they share the factors that matter. The link rises
// like a logistic and flattens at a ceiling that is learned, since most reactions cannot reach 100%.

functions {
  #include functions/all.stan

  // link = [ceiling, floor, sharpness]. The shortfall is the share of the way from floor to ceiling
  // that a yield has still to go, softened so that a yield can lie a little above the ceiling.
  vector headroom(vector y, vector link) {
    return (link[3] / (link[1] - link[2])) * (link[1] - y);
  }
  vector log_shortfall(vector y, vector link) {
    return log(log1p_exp(fmax(headroom(y, link), -700))) - log(log1p_exp(link[3]));
  }
  vector to_latent(vector y, vector link) {
    vector[rows(y)] shortfall = log_shortfall(y, link);
    return log1m_exp(shortfall) - shortfall;
  }
  vector to_yield(vector latent, vector link) {
    return link[1] - (link[1] - link[2]) / link[3] * log(expm1(log1p_exp(link[3]) ./ (1 + exp(latent))));
  }
  vector log_slope(vector y, vector link) {
    vector[rows(y)] shortfall = log_shortfall(y, link);
    return log(link[3] / (link[1] - link[2]) / log1p_exp(link[3])) + log_inv_logit(headroom(y, link))
           - shortfall - log1m_exp(shortfall);
  }
}
data {
  #include blocks/data.stan
  vector[2] prior_intercept;
  vector[2] prior_ceiling;
  vector[2] prior_sharpness;
  vector[2] prior_floor_gap;
  vector[2] prior_product_scale;
  vector[2] prior_weight;
  real<lower=0> prior_weight_shared;
  vector[2] prior_length_scale;
  vector[2] prior_noise;
  vector[2] prior_pair_scale;
  vector[2] prior_repeat_noise;
  vector[2] prior_kinship;
  vector[2] prior_predictor;
}
transformed data {
  #include blocks/indices.stan
  vector[n_gaps] main_cov = zeros_vector(n_gaps);  // main effects are part of the product
  // The more factors there are, the less each is expected to matter.
  vector[n_factors] weight_mean = rep_vector(prior_weight[1] - log(fmax(n_varied, 1) / 3), n_factors);
  matrix[n_factors, n_factors] weight_root = cholesky_decompose(
      add_diag(rep_matrix(square(prior_weight_shared), n_factors, n_factors), square(prior_weight[2])));
  // The likelihood has a wall where the ceiling sinks under the best yield, and is flat above it.
  real wall = n_fitted > 0 ? fmin(fmax((0.95 * max(y[1:n_fitted]) - 2) / 103, 0.02), 0.95) : 0.5;
}
parameters {
  real ceiling_free;
  real<lower=0> sharpness;                  // of the bend at the ceiling
  real<lower=0> floor_gap;                  // how far below 0% the link starts, in % of the ceiling
  real<lower=0> product_scale;              // spread of the latent surface
  vector[n_factors] weight_free;
  vector<lower=0>[n_numeric] length_scale;  // how far a setting must move to matter
  vector<lower=0>[n_pairs] pair_scale;
  real<lower=0.03> noise;                   // scatter of one run, latent scale
  vector<lower=0>[noisy] own_noise;         // scatter that a condition's runs share
  vector[n_related] kinship_free;
  vector[n_predictors] predictor_free;
  vector[n_censored] depth;                 // where each censored row lies within its tail
}
transformed parameters {
  // Short steps at the wall and long ones above. This moves the sampler's coordinates, not the prior.
  real place_free = stretched_jacobian(ceiling_free, logit(wall), 0.045 / (1 - wall));
  real ceiling = 2 + 103 * inv_logit(place_free);     // percent
  vector[n_factors] weight = inv_logit(weight_free);  // similarity lost when a factor changes
  vector[n_related] kinship = inv_logit(kinship_free);  // how far like levels behave alike
  vector[n_predictors] predictor_part = predictor_parts(predictor_free);

  vector[3] link = [ceiling, -floor_gap * ceiling / 100, sharpness]';
  vector[n_points] latent_trend = combined(predictor, product_scale * predictor_part, n_points);
  vector[n_gaps] product_cov = 1 - weight[gap_factor] .* unlikeness(gap, gap_numeric, length_scale)
                                   .* unshared(gap_likeness, gap_related, kinship);
  product_cov *= (1 - dot_self(predictor_part)) ^ (1.0 / n_factors);  // what the predictors leave
  real own_variance = dot_self(own_noise);
  vector[n_rows] row_noise = rep_vector(noise, n_rows);
  #include blocks/density.stan
}
model {
  place_free ~ normal(prior_ceiling[1], prior_ceiling[2]);
  sharpness ~ lognormal(prior_sharpness[1], prior_sharpness[2]);
  floor_gap ~ lognormal(prior_floor_gap[1], prior_floor_gap[2]);
  product_scale ~ lognormal(prior_product_scale[1], prior_product_scale[2]);
  weight_free ~ multi_normal_cholesky(weight_mean, weight_root);
  length_scale ~ lognormal(prior_length_scale[1], prior_length_scale[2]);
  pair_scale ~ lognormal(prior_pair_scale[1], prior_pair_scale[2]);
  kinship_free ~ normal(prior_kinship[1], prior_kinship[2]);
  predictor_free ~ normal(prior_predictor[1], prior_predictor[2]);
  own_noise ~ lognormal(prior_noise[1], prior_noise[2]);
  if (!noisy) {  // nothing tells the two kinds of scatter apart, so `noise` is both
    noise ~ lognormal(prior_noise[1], prior_noise[2]);
  } else if (assay_error == 0) {
    noise ~ lognormal(prior_repeat_noise[1], prior_repeat_noise[2]);
  } else {
    // An error of e at 50% is 4 p (1 - p) e at a share p. Match it halfway to the ceiling.
    noise - 0.03 ~ lognormal(log(0.08 * assay_error * (1 - ceiling / 200)), 0.2);
  }
  depth ~ std_normal();

  target += latent_log_density;
  target += sum(log_slope(y[exact], link));  // the link's Jacobian
}
generated quantities {
  #include blocks/outputs.stan
  if (n_surfaces > 0) {
    matrix[n_surfaces, n_points] scatter = noise * normals_rng(n_surfaces, n_points);
    #include blocks/forecast.stan
  }
}
