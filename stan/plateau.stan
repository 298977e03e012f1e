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
//| carry = [1.1, 0.5]           # logit; only with an earlier screen

// latent = intercept + predictors + a Gaussian process over the conditions + noise,
// and yield = link(latent).
// Two conditions are alike to the extent that they share the factors that matter. The link rises
// like a logistic and flattens at a ceiling that is learned, since most reactions cannot reach 100%.

functions {
  #include functions/all.stan
  #include functions/ceiling.stan
  #include functions/repeats.stan

  // The latent is the log odds of the way gone from floor to ceiling.
  vector to_latent(vector y, vector link) {
    vector[rows(y)] shortfall = log_shortfall(y, link);
    return log1m_exp(shortfall) - shortfall;
  }
  vector to_yield(vector latent, vector link) {
    return short_by(inv(1 + exp(latent)), link);
  }
  vector log_slope(vector y, vector link) {
    vector[rows(y)] shortfall = log_shortfall(y, link);
    return log_shrinkage(y, link) - shortfall - log1m_exp(shortfall);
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
  vector[2] prior_carry;
}
transformed data {
  #include blocks/indices.stan
  vector[n_gaps] main_cov = zeros_vector(n_gaps);  // main effects are part of the product
  // The more factors there are, the less each is expected to matter.
  vector[n_factors] weight_mean = rep_vector(prior_weight[1] - log(fmax(n_varied, 1) / 3), n_factors);
  matrix[n_factors, n_factors] weight_root = cholesky_decompose(
      add_diag(rep_matrix(square(prior_weight_shared), n_factors, n_factors), square(prior_weight[2])));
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
  vector[any_earlier] carry_free;
  vector[n_censored] depth;                 // where each censored row lies within its tail
}
transformed parameters {
  real place_free = place_jacobian(ceiling_free, y[1:n_fitted]);
  real ceiling = ceiling_at(place_free);  // percent
  vector[n_factors] weight = inv_logit(weight_free);  // similarity lost when a factor changes
  vector[n_related] kinship = inv_logit(kinship_free);  // how far like levels behave alike
  vector[n_predictors] predictor_part = predictor_parts(predictor_free);
  vector[any_earlier] carry = inv_logit(carry_free);    // how far an earlier screen's top carries over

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
  place_free ~ place(prior_ceiling, earlier_top, carry);
  sharpness ~ lognormal(prior_sharpness[1], prior_sharpness[2]);
  floor_gap ~ lognormal(prior_floor_gap[1], prior_floor_gap[2]);
  product_scale ~ lognormal(prior_product_scale[1], prior_product_scale[2]);
  weight_free ~ multi_normal_cholesky(weight_mean, weight_root);
  length_scale ~ lognormal(prior_length_scale[1], prior_length_scale[2]);
  pair_scale ~ lognormal(prior_pair_scale[1], prior_pair_scale[2]);
  kinship_free ~ normal(prior_kinship[1], prior_kinship[2]);
  predictor_free ~ normal(prior_predictor[1], prior_predictor[2]);
  carry_free ~ normal(prior_carry[1], prior_carry[2]);
  own_noise ~ lognormal(prior_noise[1], prior_noise[2]);
  // An assay error of e at 50% is 4 p (1 - p) e at a share p. It is matched halfway to the ceiling.
  noise ~ run_noise(noisy, 0.08 * assay_error * (1 - ceiling / 200), prior_noise, prior_repeat_noise);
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
