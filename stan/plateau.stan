//| about = "a censored logit with a learned ceiling and interactions of every order"
//| ceiling = "ceiling"
//| sampler = { warmup = 100, draws = 600, adapt_delta = 0.75, exact = false }  # a large screen gets a Laplace fit
//| hidden = ["ceiling_free", "weight_free", "kinship_free", "predictor_free", "carry_free", "tail_z",
//|           "place", "link", "trend", "scale", "correlation", "run_noise"]
//|
//| [priors]                     # [mean, sd] of a normal on the scale noted
//| intercept = [-0.5, 1]        # latent
//| ceiling = [0.9, 1.8]         # logit of its place from 2% to 105%
//| sharpness = [3.4, 0.4]       # log
//| floor_gap = [1.3, 1.3]       # log, in percent of the ceiling
//| product_scale = [1.1, 0.4]   # log
//| weight = [-0.4, 1.1]         # logit; the mean is for a study of three factors
//| weight_shared = 0.8          # sd of a shift common to all the weights
//| length_scale = [0, 0.5]      # log, in shares of a numeric factor's range
//| noise = [-1.3, 0.7]          # log
//| repeat_noise = [-1.2, 0.9]   # log; only with replicates and no stated assay error
//| kinship = [-0.3, 1.4]        # logit; only with a similarity between levels
//| predictor = [0.3, 1]         # see predictor_parts; only with predictors
//| carry = [1.1, 0.5]           # logit; only with an earlier screen
//|
//| [labels]
//| weight = "factor"
//| length_scale = "numeric factor"
//| own_noise = "number"
//| kinship = "related factor"
//| predictor_part = "predictor"
//| carry = "earlier screen"
//| tail_z = "censored reaction"

// yield  = to_yield(latent), censored at the assay's limits
// latent = intercept + predictors + surface(condition) + own scatter(condition) + noise
//
// The surface is a Gaussian process. Two conditions are alike to the extent that they share the
// factors that matter: their covariance is product_scale^2, less what the predictors explain, times
// the product over the factors of the kernel in `level_correlation`. A condition's own scatter is
// told from the noise only if `noisy`. The intercept, the surface and that scatter are integrated out.
//
// The link rises like a logistic and flattens at a ceiling that is learned, since most reactions
// cannot reach 100%. The ceiling is a knee and not a bound: a yield can lie a little above it.

functions {
  #include functions/kernel.stan
  #include functions/ceiling.stan
  #include functions/censored_normal.stan
  #include functions/gaussian_process.stan
  #include functions/lattice.stan

  // The link: the latent value is the log odds of the way gone from floor to ceiling.
  vector to_latent(vector y, vector link) {
    vector[rows(y)] log_left = log_shortfall(y, link);
    return log1m_exp(log_left) - log_left;
  }
  vector to_yield(vector latent, vector link) {
    return short_by(inv(1 + exp(latent)), link);
  }
  vector log_slope(vector y, vector link) {  // of to_latent
    vector[rows(y)] log_left = log_shortfall(y, link);
    return log_shrinkage(y, link) - log_left - log1m_exp(log_left);
  }
}
data {
  int<lower=0> N;                              // fitted runs
  int<lower=0> M;                              // runs to forecast; 0 while sampling
  int<lower=0> S;                              // joint forecasts for each posterior draw
  int<lower=1> K;                              // factors
  array[K] int<lower=1> n_levels;
  array[K] int<lower=0, upper=1> is_numeric;
  vector[N] y;                                 // percent, or the limit of a censored run
  array[N] int<lower=-1, upper=1> cens;        // -1 below y, 0 equal, 1 above; censored runs come last
  int<lower=0, upper=1> noisy;                 // 1 to tell a condition's true yield from a run's
  real<lower=0> assay_error;                   // sd of repeats at 50%, in points; 0 if unstated

  // What the group knew beforehand.
  int<lower=0> n_related;                      // factors whose levels have a similarity
  int<lower=0> n_predictors;
  array[n_predictors] vector[N + M] predictor;  // mean 0 and sd 1 over the conditions
  int<lower=0, upper=1> any_earlier;           // 1 if a predictor is an earlier screen's forecast
  real<lower=0, upper=100> earlier_top;        // how high that screen went

  vector[2] prior_intercept, prior_ceiling, prior_sharpness, prior_floor_gap, prior_product_scale;
  vector[2] prior_weight, prior_length_scale, prior_noise, prior_repeat_noise;
  vector[2] prior_kinship, prior_predictor, prior_carry;
  real<lower=0> prior_weight_shared;

  #include data/lattice.stan
}
transformed data {
  int n_censored = sum(abs(cens));
  vector[N - n_censored] y_observed = y[observed_runs(cens)];

  // The more factors vary, the less each is expected to matter.
  int n_varied = 0;
  for (n in n_levels) {
    n_varied += n > 1;
  }
  vector[K] weight_mean = rep_vector(prior_weight[1] - log(fmax(n_varied, 1) / 3), K);
  matrix[K, K] weight_cholesky
      = cholesky_decompose(add_diag(rep_matrix(square(prior_weight_shared), K, K), square(prior_weight[2])));
}
parameters {
  real ceiling_free;
  real<lower=0> sharpness;                        // of the bend at the ceiling
  real<lower=0> floor_gap;                        // how far below 0% the link starts, in % of the ceiling
  real<lower=0> product_scale;                    // sd of the surface and the predictors together
  vector[K] weight_free;
  vector<lower=0>[sum(is_numeric)] length_scale;  // how far a setting must move to matter
  real<lower=0.03> noise;                         // scatter of one run, on the latent scale
  vector<lower=0>[noisy] own_noise;               // scatter that a condition's runs share
  vector[n_related] kinship_free;
  vector[n_predictors] predictor_free;
  vector[any_earlier] carry_free;
  vector[n_censored] tail_z;                      // where each censored run lies beyond its limit
}
transformed parameters {
  real place = place_jacobian(ceiling_free, y);
  real ceiling = ceiling_at(place);                     // percent
  vector[K] weight = inv_logit(weight_free);            // correlation lost when a factor changes
  vector[n_related] kinship = inv_logit(kinship_free);  // how far similar levels behave alike
  vector[n_predictors] predictor_part = predictor_parts(predictor_free);
  vector[any_earlier] carry = inv_logit(carry_free);    // how far an earlier screen's top carries over

  // The likelihood and the forecasts both follow from link, trend, scale, correlation and run_noise.
  // Only the scatter of the new runs is drawn apart, in generated quantities.
  vector[3] link = [ceiling, -floor_gap * ceiling / 100, sharpness]';
  vector[N + M] trend = rep_vector(prior_intercept[1], N + M);  // the fitted runs, then the new
  for (p in 1:n_predictors) {
    trend += product_scale * predictor_part[p] * predictor[p];
  }
  // Standard deviations of the intercept, the surface, and a condition's own scatter.
  vector[3] scale = [prior_intercept[2], product_scale * sqrt(1 - dot_self(predictor_part)), sum(own_noise)]';
  vector[n_level_pairs] correlation
      = level_correlation(weight, length_scale, kinship, n_level_pairs, level_pairs);
  vector[N] run_noise = rep_vector(noise, N);

  // An assay error of e at 50% is 4 p (1 - p) e at a share p. It is matched halfway to the ceiling.
  real lprior = noise_prior_lpdf(noise | noisy, 0.08 * assay_error * (1 - ceiling / 200),
                                         prior_noise, prior_repeat_noise)
                + lognormal_lpdf(own_noise | prior_noise[1], prior_noise[2])
                + place_lpdf(place | prior_ceiling, earlier_top, carry)
                + lognormal_lpdf(sharpness | prior_sharpness[1], prior_sharpness[2])
                + lognormal_lpdf(floor_gap | prior_floor_gap[1], prior_floor_gap[2])
                + lognormal_lpdf(product_scale | prior_product_scale[1], prior_product_scale[2])
                + multi_normal_cholesky_lpdf(weight_free | weight_mean, weight_cholesky)
                + lognormal_lpdf(length_scale | prior_length_scale[1], prior_length_scale[2])
                + normal_lpdf(kinship_free | prior_kinship[1], prior_kinship[2])
                + normal_lpdf(predictor_free | prior_predictor[1], prior_predictor[2])
                + normal_lpdf(carry_free | prior_carry[1], prior_carry[2]);
}
model {
  target += lprior;
  tail_z ~ std_normal();

  target += censored_multi_normal_lpdf(to_latent(y, link) | trend[1:N], gp_covariance(scale, correlation, patterns),
                                                            run_noise, cens, tail_z, run_patterns);
  target += sum(log_slope(y_observed, link));  // the link's Jacobian
}
generated quantities {
  array[S] vector[M] y_new;                      // joint draws of the new runs, not cut at 0 or 100
  array[S] vector[noisy * M] mu_new;             // what endless repeats of them would average
  vector[M > 0 ? N : 0] y_filled, log_lik, pit;  // see forecast_rng; the last two leave the run out
  vector[n_simulated > 0 ? S : 0] simulated_log_lik;
  if (M > 0) {
    matrix[S, M] latent;
    (latent, y_filled, log_lik, pit, simulated_log_lik)
        = forecast_rng(S, y, cens, tail_z, link, trend, scale, correlation, run_noise, lattice, simulated);
    for (s in 1:S) {
      y_new[s] = to_yield(to_vector(normal_rng(latent[s], noise)), link);
      if (noisy) {
        mu_new[s] = mean_yield(latent[s]', noise, link);
      }
    }
  }
}
