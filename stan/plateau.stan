//| about = "a censored logit with a learned ceiling and interactions of every order"
//| ceiling = "ceiling"
//| sampler = { warmup = 90, draws = 300, adapt_delta = 0.75, warmup_depth = 4, dense = true, exact = false }
//| hidden = ["ceiling_free", "weight_free", "kinship_free", "predictor_free", "carry_free", "tail_z",
//|           "leader_z", "roughness_free", "block_z", "repeats_density", "rough", "straight", "place", "link",
//|           "ceiling_stretched", "substrate_free", "substrate_place", "height",
//|           "trend", "scale", "correlation", "run_noise"]
//|
//| [priors]                     # [mean, sd] of a normal on the scale noted
//| intercept = [-1, 1.7]        # latent
//| ceiling = [0.9, 1.8]         # logit of its place from 2% to 105%
//| ceiling_drop = 1.4           # taken off that mean where only numeric settings vary
//| ceiling_spread = 1           # sd of that place between substrates; only with `across`
//| sharpness = [4.1, 0.45]      # log
//| floor_gap = [1.3, 1.3]       # log, in percent of the ceiling
//| product_scale = [1.1, 0.4]   # log
//| weight = [-0.4, 1.1]         # logit; the mean is for a study of three factors
//| weight_shared = 0.8          # sd of a shift common to all the weights
//| numeric_weight = 1.5         # added to that mean for a numeric factor
//| length_scale = [0, 0.8]      # log, in shares of a numeric factor's range
//| roughness = [1.5, 3]         # logit; only for a DoE
//| quadratic = 0.7              # sd of its coefficients, at a roughness of 0
//| noise = [-1.1, 0.7]          # log
//| repeat_noise = [-1.2, 0.9]   # log; only with replicates and no stated assay error
//| block_spread = [-1.9, 0.7]   # log; only with several blocks
//| kinship = [-0.3, 1.4]        # logit; only with a similarity between levels
//| predictor = [0.3, 1]         # see predictor_parts; only with predictors
//| carry = [1.1, 0.5]           # logit; only with an earlier screen
//|
//| [labels]
//| weight = "factor"
//| length_scale = "numeric factor"
//| substrate_ceiling = "across level"
//| roughness = "number"
//| own_noise = "number"
//| block_spread = "number"
//| block_error = "number"
//| block_gain = "later block"
//| kinship = "related factor"
//| predictor_part = "predictor"
//| carry = "earlier screen"
//| tail_z = "censored reaction"

// result = gain(block) * height(substrate) * to_yield(latent) with noise, censored at the assay's limits
// latent = intercept + predictors + quadratic(settings) + surface(condition) + own scatter(condition)
//
// The surface is a Gaussian process. Two conditions are alike to the extent that they share the
// factors that matter: their covariance is product_scale^2, less what the predictors explain, times
// the product over the factors of the kernel in `level_correlation`. A condition's own scatter is
// told from the noise only if `noisy`. All of the latent value but the predictors is integrated out.
//
// The link rises like a logistic and flattens at a ceiling that is learned, since most reactions
// cannot reach 100%. The ceiling is a knee and not a bound: a yield can lie a little above it. Where
// conditions are judged across substrates, each has a ceiling of its own.
//
// For a DoE over numeric settings, the model learns how rough the response is. At a roughness of 1
// there is no quadratic. Towards 0 the quadratic takes over from the surface and the scatter, and
// the knee straightens, which leaves the response surface that a DoE package would fit.

functions {
  #include functions/kernel.stan
  #include functions/ceiling.stan
  #include functions/censored_normal.stan
  #include functions/gaussian_process.stan
  #include functions/noise.stan
  #include functions/blocks.stan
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
  int<lower=0> n_screened;                     // all the study's runs, fitted or held out
  int<lower=0> M;                              // runs to forecast; 0 while sampling
  int<lower=0> S;                              // joint forecasts for each posterior draw
  int<lower=1> K;                              // factors
  array[K] int<lower=1> n_levels;
  array[K] int<lower=1> n_listed_levels;       // those that the study file lists
  array[K] int<lower=0, upper=1> is_numeric;
  vector[sum(n_levels)] level_x;               // each factor's settings from 0 to 1, end to end
  vector[N] y;                                 // percent, or the limit of a censored run
  array[N] int<lower=-1, upper=1> cens;        // -1 below y, 0 equal, 1 above; censored runs come last
  int<lower=0> n_held;                         // censored runs held still, for a large screen's Laplace fit
  vector[n_held] held_z;                       // their `tail_z`
  vector[2] stretch;                           // zeros, except in that fit; see `stretched_jacobian`
  int<lower=0, upper=1> noisy;                 // 1 to tell a condition's true yield from a run's
  real<lower=0> assay_error;                   // sd of repeats from 50% up, in points; 0 if unstated

  // Days or plates.
  int<lower=1> B;
  array[N] int<lower=1, upper=B> block;
  array[M] int<lower=0, upper=B> block_new;    // 0 for a round that is yet to be run
  array[B] int<lower=0, upper=1> block_linked;  // 1 if shared conditions show how it reads; never the first

  // Only where conditions are judged across substrates.
  int<lower=0> n_substrates;
  array[N + M] int<lower=1, upper=n_substrates + 1> substrate;  // the last number stands for none

  // What the group knew beforehand.
  int<lower=0> n_related;                      // factors whose levels have a similarity
  int<lower=0> n_predictors;
  array[n_predictors] vector[N + M] predictor;  // mean 0 and sd 1 over the conditions
  int<lower=0, upper=1> any_earlier;           // 1 if a predictor is an earlier screen's forecast
  real<lower=0, upper=100> earlier_top;        // how high that screen went

  vector[2] prior_intercept, prior_ceiling, prior_sharpness, prior_floor_gap, prior_product_scale;
  vector[2] prior_weight, prior_length_scale, prior_roughness, prior_noise, prior_repeat_noise;
  vector[2] prior_block_spread, prior_kinship, prior_predictor, prior_carry;
  real<lower=0> prior_ceiling_drop, prior_ceiling_spread, prior_weight_shared, prior_numeric_weight;
  real<lower=0> prior_quadratic;

  #include data/lattice.stan
}
transformed data {
  int n_censored = sum(abs(cens));
  array[N - n_censored] int observed = observed_runs(cens);

  // The more factors vary, the less each is expected to matter.
  int n_varied = 0;
  for (n in n_levels) {
    n_varied += n > 1;
  }
  vector[K] weight_mean
      = prior_weight[1] - log(fmax(n_varied, 1) / 3) + prior_numeric_weight * to_vector(is_numeric);
  matrix[K, K] weight_cholesky
      = cholesky_decompose(add_diag(rep_matrix(square(prior_weight_shared), K, K), square(prior_weight[2])));

  // A DoE varies numeric settings, and at most one choice between two reagents beside several. It
  // has runs to spare over a quadratic's terms; with fewer, a rough response can pass for a smooth one.
  vector[K] is_setting;
  int n_settings = 0;
  int n_choices = 0;
  for (k in 1:K) {
    is_setting[k] = is_numeric[k] && n_listed_levels[k] > 1;
    n_settings += is_setting[k] > 0;
    n_choices += is_numeric[k] ? 0 : n_listed_levels[k] - 1;
  }
  int n_terms = (n_settings * (n_settings + 3)) %/% 2;
  int is_doe = n_choices <= 1 && n_settings > n_choices && n_screened >= n_terms + 5;
  matrix[N + M, is_doe * n_terms] quadratic;
  if (is_doe && N + M > 0) {
    matrix[N + M, n_settings] x;
    int column = 0;
    for (k in 1:K) {
      if (is_setting[k] > 0) {
        column += 1;
        x[, column] = level_x[sum(n_levels[1:k - 1]) + 1:][levels_at(lattice.8, k, lattice.5, lattice.6, lattice.7)];
      }
    }
    quadratic = quadratic_terms(x);
  }

  // Another reagent can wake a poor reaction. Other settings of the same reagents do so less often.
  vector[2] ceiling_prior = prior_ceiling - [n_choices == 0 ? prior_ceiling_drop : 0, 0]';

  // Repeats alone show how a block reads. The surface is fitted to results corrected by the most
  // likely gains, and each forecast draws its own.
  matrix[rows(repeat_contrasts(y, first_run, block, block_linked)), B] repeats
      = repeat_contrasts(y, first_run, block, block_linked);
  real usual_error = assay_error > 0 ? assay_error : exp(prior_repeat_noise[1]) * fmax(max(y), 1) / 4;
  vector[N] corrected = y ./ every_gain(
      gains_given(repeats, exp(sum(prior_block_spread)), usual_error, zeros_vector(B - 1)).1, block_linked)[block];

  // Noise, a gentle knee or a great many runs put the best result further above the ceiling.
  int soft = noisy ? 2 : is_doe || N == 0 || N > 128;
  vector[n_substrates + 1] substrate_best = zeros_vector(n_substrates + 1);
  for (i in 1:N) {
    substrate_best[substrate[i]] = fmax(substrate_best[substrate[i]], corrected[i]);
  }
}
parameters {
  real ceiling_free;
  vector[n_substrates] substrate_free;
  real<lower=0> sharpness;                        // of the bend at the ceiling
  real<lower=0> floor_gap;                        // how far below 0% the link starts, in % of the ceiling
  real<lower=0> product_scale;                    // sd of the surface and the predictors together
  vector[K] weight_free;
  vector<lower=0>[sum(is_numeric)] length_scale;  // how far a setting must move to matter
  vector<multiplier=3>[is_doe] roughness_free;    // only for a DoE
  real<lower=0.02> noise;                         // scatter of one run, on the latent scale
  vector<lower=0>[noisy] own_noise;               // scatter that a condition's runs share
  vector<lower=0>[B > 1] block_spread;            // sd of a block's log gain
  vector<lower=0>[B > 1] block_error;             // sd of the repeats that show it, in points
  vector[B - 1] block_z;                          // where each later block's lies
  vector[n_related] kinship_free;
  vector[n_predictors] predictor_free;
  vector[any_earlier] carry_free;
  vector[n_leaders] leader_z;                     // the error in each leading condition's result
  vector[n_censored - n_held] tail_z;             // where each censored run lies beyond its limit
}
transformed parameters {
  real ceiling_stretched = stretched_jacobian(ceiling_free, stretch);
  real place = n_substrates ? ceiling_stretched : place_jacobian(ceiling_stretched, corrected, soft);
  real ceiling = ceiling_at(place);                     // percent
  vector[n_substrates] substrate_place, substrate_ceiling;
  for (s in 1:n_substrates) {
    substrate_place[s] = place_jacobian(substrate_free[s], substrate_best[s:s], soft);
    substrate_ceiling[s] = ceiling_at(substrate_place[s]);
  }
  vector[n_substrates + 1] height = append_row(substrate_ceiling / ceiling, 1);
  vector[is_doe] roughness = inv_logit(roughness_free);
  real rough = prod(roughness);                         // 1 where it is not learned
  // The correlation that is lost when a factor changes.
  vector[K] weight = inv_logit(weight_free) .* (1 - (1 - square(rough)) * is_setting);
  vector[n_related] kinship = inv_logit(kinship_free);  // how far similar levels behave alike
  vector[n_predictors] predictor_part = predictor_parts(predictor_free);
  vector[any_earlier] carry = inv_logit(carry_free);    // how far an earlier screen's top carries over

  // How each later block reads, as a multiple of the first.
  vector[B - 1] block_gain;
  real repeats_density;
  (block_gain, repeats_density) = gains_given(repeats, sum(block_spread), sum(block_error), block_z);

  // The likelihood and the forecasts both follow from link, trend, scale, correlation and run_noise.
  // Only the scatter of the new runs is drawn apart, in generated quantities.
  real straight = (1 - rough) ^ 4;  // near 1, the knee is low and gentle
  vector[3] link = [ceiling * (1 - 0.4 * straight), -floor_gap * ceiling / 100, sharpness * exp(-3 * straight)]';
  vector[N + M] trend = rep_vector(prior_intercept[1], N + M);  // the fitted runs, then the new
  for (p in 1:n_predictors) {
    trend += product_scale * predictor_part[p] * predictor[p];
  }
  // Standard deviations of the intercept, the surface, a condition's own scatter, and the quadratic's terms.
  vector[4] scale = [prior_intercept[2], product_scale * sqrt(1 - dot_self(predictor_part)),
                     rough * sum(own_noise), (1 - rough) * prior_quadratic]';
  vector[n_level_pairs] correlation
      = level_correlation(weight, length_scale, kinship, n_level_pairs, level_pairs);
  vector[N] run_noise = rep_vector(noise, N);

  real lprior = noise_prior_lpdf(noise | noisy, assay_error, link,
                                         prior_noise + [0.5 * log(rough), 0]', prior_repeat_noise)
                + lognormal_lpdf(own_noise | prior_noise[1], prior_noise[2])
                + place_lpdf(place | ceiling_prior, earlier_top, carry)
                + normal_lpdf(substrate_place | place, prior_ceiling_spread)
                + lognormal_lpdf(sharpness | prior_sharpness[1], prior_sharpness[2])
                + lognormal_lpdf(floor_gap | prior_floor_gap[1], prior_floor_gap[2])
                + lognormal_lpdf(product_scale | prior_product_scale[1], prior_product_scale[2])
                + multi_normal_cholesky_lpdf(weight_free | weight_mean, weight_cholesky)
                + lognormal_lpdf(length_scale | prior_length_scale[1], prior_length_scale[2])
                + normal_lpdf(roughness_free | prior_roughness[1], prior_roughness[2])
                + lognormal_lpdf(block_spread | prior_block_spread[1], prior_block_spread[2])
                + lognormal_lpdf(block_error | log(usual_error), assay_error > 0 ? 0.3 : 0.6)
                + normal_lpdf(kinship_free | prior_kinship[1], prior_kinship[2])
                + normal_lpdf(predictor_free | prior_predictor[1], prior_predictor[2])
                + normal_lpdf(carry_free | prior_carry[1], prior_carry[2]);
}
model {
  target += lprior;
  block_z ~ std_normal();
  tail_z ~ std_normal();
  target += repeats_density;

  vector[N] latent, log_jacobian, noise_share;
  real leader_density;
  (latent, log_jacobian, noise_share, leader_density)
      = as_latent(corrected ./ height[substrate[1:N]], link, noise, noisy, first_run, leaders, leader_z);
  target += censored_multi_normal_lpdf(latent | trend[1:N], gp_covariance(scale, correlation, patterns),
                                                quadratic[1:N], scale[4], run_noise .* noise_share,
                                                cens, append_row(held_z, tail_z), run_patterns);
  target += leader_density + sum(log_jacobian[observed] - log(height)[substrate[observed]]);
}
generated quantities {
  array[S] vector[M] y_new;                      // joint draws of the new runs, not cut at 0 or 100
  array[S] vector[noisy * M] mu_new;             // the mean of endless repeats, as the first block reads
  vector[M > 0 ? N : 0] y_filled, log_lik, pit;  // see forecast_rng; the last two leave the run out
  vector[n_simulated > 0 ? S : 0] simulated_log_lik;
  if (M > 0) {
    vector[B] gain = every_gain(block_gain, block_linked);
    vector[N] multiple = gain[block] .* height[substrate[1:N]];
    tuple(vector[N], vector[N], vector[N], real) fitted
        = as_latent(y ./ multiple, link, noise, noisy, first_run, leaders, leader_z);
    matrix[S, M] latent;
    (latent, y_filled, log_lik, pit, simulated_log_lik)
        = forecast_rng(S, y ./ multiple, fitted, cens, tail_z, link, trend, scale,
                       correlation, quadratic, run_noise, noisy, lattice, simulated);
    y_filled .*= multiple;
    log_lik[observed] -= log(multiple[observed]);
    for (s in 1:S) {
      (y_new[s], mu_new[s]) = runs_rng(latent[s]', noise, link, noisy);
      if (n_substrates) {
        y_new[s] .*= height[substrate[N + 1:]];
        mu_new[s] .*= height[substrate[N + 1:N + noisy * M]];
      }
      if (max(block_linked)) {
        real next_gain = lognormal_rng(0, block_spread[1]);
        for (i in 1:M) {
          y_new[s, i] *= block_new[i] ? gain[block_new[i]] : next_gain;
        }
      }
    }
  }
}
