//| about = "a rate law with a learned activation energy, orders and final yield"
//| ceiling = "final_yield"
//| sampler = { warmup = 100, draws = 400, adapt_delta = 0.75, warmup_depth = 4, exact = false }
//| hidden = ["final_free", "shift_free", "weight_free", "kinship_free", "predictor_free", "carry_free",
//|           "tail_z", "leader_z", "place", "link", "trend", "scale", "correlation", "run_noise"]
//|
//| [roles]                          # patterns for the names of numeric factors, in lower case
//| temperature = 'temperature|(?<![a-z])temp(?![a-z])|celsius|kelvin|fahrenheit|°[cf]|^t[ _(\[/]+[cfk]\b'
//| time = 'time(?!s)|duration|hours|minutes|^t[ _(\[/]+(h|min|s)\b'
//| concentration = 'conc|molarity|equiv|loading|mol[ _]?(%|pct|/l)|[ _(\[/]([mμu]?m|eq\.?)[)\]]?$'
//|
//| [priors]                         # [mean, sd] of a normal on the scale noted
//| intercept = [-0.5, 1.5]          # log(rate x time) at the middle settings
//| activation_energy = [60, 30]     # kJ/mol; 53 doubles a rate from 25 to 35 °C
//| activation_spread = [1.8, 0.5]   # log, in kJ/mol
//| order = [0.5, 0.7]
//| trace = [-2.3, 1.2]              # log; only if a concentration can be zero
//| final_yield = [1.5, 1.3]         # logit of its place from 2% to 105%
//| reaction_order = [-1.7, 0.5]     # log of its excess over 1
//| sharpness = [3.7, 0.3]           # log
//| floor_gap = [0, 1]               # log, in percent of the final yield
//| product_scale = [0.4, 0.5]       # log
//| weight = [-0.7, 1.2]             # logit, for a factor outside the rate law
//| departure = [-2.5, 1.5]          # logit: the weight of a factor in the rate law
//| length_scale = [-0.3, 0.5]       # log, in shares of a numeric factor's range
//| noise = [-1.7, 0.7]              # log
//| repeat_noise = [-1.7, 0.9]       # log; only with replicates and no stated assay error
//| kinship = [-0.3, 1.4]            # logit; only with a similarity between levels
//| predictor = [0.3, 1]             # see predictor_parts; only with predictors
//| carry = [1.1, 0.5]               # logit; only with an earlier screen
//|
//| [labels]
//| activation_energy = "temperature"
//| activation_spread = "number"
//| activation_shift = "named level"
//| order = "concentration"
//| trace = "number"
//| weight = "factor"
//| length_scale = "numeric factor"
//| own_noise = "number"
//| kinship = "related factor"
//| predictor_part = "predictor"
//| carry = "earlier screen"
//| tail_z = "censored reaction"

// yield = final_yield * conversion, d conversion / d time = rate * (1 - conversion) ^ reaction_order,
// rate = exp(effects - activation energy / RT) * the product of concentration ^ order.
// The latent is log(rate * time). The effects are a Gaussian process over the conditions: what the
// reagents do to the rate, and how far the settings depart from the law. Each reagent also shifts
// the activation energy. The kernel, the ceiling and the noise have the form of those in plateau.stan,
// under other priors.

functions {
  #include functions/kernel.stan
  #include functions/ceiling.stan
  #include functions/censored_normal.stan
  #include functions/gaussian_process.stan
  #include functions/noise.stan
  #include functions/lattice.stan

  // The integrated rate law. The shortfall is the share unconverted; link[4] = 1 / (reaction_order - 1).
  vector to_latent(vector y, vector link) {
    return log(link[4] * expm1(-log_shortfall(y, link) / link[4]));
  }
  vector to_yield(vector latent, vector link) {
    return short_by(exp(fmax(-link[4] * log1p(exp(latent) / link[4]), -700)), link);
  }
  vector log_slope(vector y, vector link) {
    vector[rows(y)] log_left = log_shortfall(y, link);
    return log_shrinkage(y, link) - log(link[4]) - log_left - log1m_exp(log_left / link[4]);
  }

  // In what follows, the first n_own settings are the study's and any others are only forecast.
  // Only the study's may set a scale, or one forecast would depend on which others are asked for.

  /** -1 / RT in mol/kJ, less its mean. Settings are in °C unless a flag says otherwise. */
  vector arrhenius(vector setting, int n_own, int in_kelvin, int in_fahrenheit) {
    vector[rows(setting)] kelvin = in_fahrenheit ? (setting + 459.67) / 1.8
                                                 : setting + (in_kelvin ? 0 : 273.15);
    if (min(kelvin) <= 0) {
      reject("A temperature is ", min(setting), ", below absolute zero. Correct it under [factors].");
    }
    return (mean(inv(kelvin[1:n_own])) - inv(kelvin)) / 0.008314462618;
  }

  /** Times or concentrations, as multiples of the study's lowest that is not zero. */
  vector multiples(vector setting, int n_own) {
    if (min(setting) < 0) {
      reject("A time or concentration is ", min(setting), ". Correct it under [factors], or leave ",
             "its factor out of the role under [model.roles].");
    }
    real least = max(setting[1:n_own]) > 0 ? max(setting[1:n_own]) : 1;
    for (value in setting[1:n_own]) {
      least = value > 0 ? fmin(least, value) : least;
    }
    return setting / least;
  }

  /** The log of multiples, raised to at least `lowest`, less the study's mean with zero taken as 1. */
  vector log_ratio(vector multiple, int n_own, real lowest) {
    return log(fmax(multiple, lowest)) - mean(log(fmax(multiple[1:n_own], 1)));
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
  real<lower=0> assay_error;                   // sd of repeats from 50% up, in points; 0 if unstated

  // What the group knew beforehand.
  int<lower=0> n_related;                      // factors whose levels have a similarity
  int<lower=0> n_predictors;
  array[n_predictors] vector[N + M] predictor;  // mean 0 and sd 1 over the conditions
  int<lower=0, upper=1> any_earlier;           // 1 if a predictor is an earlier screen's forecast
  real<lower=0, upper=100> earlier_top;        // how high that screen went

  // What the rate law needs.
  array[N, K] int<lower=1> level;
  array[M, K] int<lower=1> level_new;
  vector[sum(n_levels)] level_value;           // each factor's settings, end to end; 0 for names
  array[K] int<lower=1> n_own_levels;          // the study's levels; later ones are only forecast
  array[K] int<lower=0, upper=1> role_temperature, role_time, role_concentration;
  array[K] int<lower=0, upper=1> role_in_kelvin, role_in_fahrenheit;  // a temperature in neither is in °C

  vector[2] prior_intercept, prior_activation_energy, prior_activation_spread, prior_order, prior_trace;
  vector[2] prior_final_yield, prior_reaction_order, prior_sharpness, prior_floor_gap;
  vector[2] prior_product_scale, prior_weight, prior_departure, prior_length_scale;
  vector[2] prior_noise, prior_repeat_noise, prior_kinship, prior_predictor, prior_carry;

  #include data/lattice.stan
}
transformed data {
  int n_censored = sum(abs(cens));
  array[N - n_censored] int observed = observed_runs(cens);
  int n_runs = N + M;
  array[n_runs, K] int run_level = append_array(level, level_new);

  matrix[n_runs, 0] no_terms;  // the rate law takes the place of plateau's quadratic

  int n_temperature = sum(role_temperature);
  int n_concentration = sum(role_concentration);
  if (n_temperature > 1 || sum(role_time) > 1) {
    reject("The rate law takes one temperature and one time, and the study has ", n_temperature,
           " and ", sum(role_time), ". Name the reaction's own under [model.roles].");
  }

  // The terms of the rate law at the fitted runs, then the new.
  vector[n_runs] warmth = zeros_vector(n_runs);
  vector[n_runs] log_time = zeros_vector(n_runs);
  array[n_concentration] vector[n_runs] log_concentration;  // no lower than at the study's lowest
  array[n_concentration] vector[n_runs] dilution;           // in multiples of that lowest
  int any_absent = 0;                              // 1 if the study has a concentration of zero
  array[K] int shifts;                     // 1 if its levels shift the activation energy
  int n_names = 0;                                 // the levels that do
  array[K] vector[2] weight_prior;
  for (f in 1:K) {
    vector[n_levels[f]] setting = segment(level_value, sum(n_levels[1:f - 1]) + 1, n_levels[f]);
    int n_own = n_own_levels[f];
    if (role_temperature[f]) {
      warmth = arrhenius(setting, n_own, role_in_kelvin[f], role_in_fahrenheit[f])[run_level[, f]];
    } else if (role_time[f]) {
      // Next to nothing forms in no time.
      log_time = log_ratio(multiples(setting, n_own), n_own, exp(-10))[run_level[, f]];
    } else if (role_concentration[f]) {
      int c = sum(role_concentration[1:f]);
      vector[n_levels[f]] multiple = multiples(setting, n_own);
      log_concentration[c] = log_ratio(multiple, n_own, 1)[run_level[, f]];
      dilution[c] = multiple[run_level[, f]];
      any_absent = any_absent || min(setting[1:n_own]) == 0;
    }
    shifts[f] = n_temperature && !is_numeric[f] && n_levels[f] > 1;
    n_names += shifts[f] * n_levels[f];
    weight_prior[f] = role_temperature[f] || role_time[f] || role_concentration[f]
                      ? prior_departure : prior_weight;
  }
  int any_names = n_names > 0;
  for (c in 1:n_concentration) {
    if (!any_absent && min(dilution[c]) == 0) {
      reject("A concentration of 0 cannot be forecast, since the study has none. Add 0 to its ",
             "levels under [factors], and fit again.");
    }
  }
}
parameters {
  vector<multiplier=10>[n_temperature] activation_energy;  // kJ/mol, averaged over the reagents
  vector[n_concentration] order;            // of the rate in each concentration
  vector<lower=0>[any_absent] trace;        // what zero acts as, in shares of the lowest other setting
  vector<lower=0>[any_names] activation_spread;  // sd between reagents, kJ/mol
  vector[n_names - sum(shifts)] shift_free;
  real final_free;
  real<lower=1> reaction_order;             // in the limiting reagent
  real<lower=0> sharpness;                  // of the bend at the final yield
  real<lower=0> floor_gap;                  // how far below 0% the link starts, in % of the final yield
  real<lower=0> product_scale;              // spread of the effects on the log rate
  vector[K] weight_free;
  vector<lower=0>[sum(is_numeric)] length_scale;  // how far a setting must move to depart from the law
  real<lower=0.02> noise;                   // scatter of one run's log rate
  vector<lower=0>[noisy] own_noise;         // scatter that a condition's runs share
  vector[n_related] kinship_free;
  vector[n_predictors] predictor_free;
  vector[any_earlier] carry_free;
  vector[n_leaders] leader_z;               // the error in each leading condition's result
  vector[n_censored] tail_z;                // where each censored run lies beyond its limit
}
transformed parameters {
  real place = place_jacobian(final_free, y, 1 + noisy);
  real final_yield = ceiling_at(place);                 // percent
  vector[n_names] activation_shift;                     // kJ/mol, summing to zero over a factor
  vector[K] weight = inv_logit(weight_free);            // correlation lost when a factor changes
  vector[n_related] kinship = inv_logit(kinship_free);  // how far similar levels behave alike
  vector[n_predictors] predictor_part = predictor_parts(predictor_free);
  vector[any_earlier] carry = inv_logit(carry_free);    // how far an earlier screen's top carries over

  // The likelihood and the forecasts both follow from link, trend, scale, correlation and run_noise.
  // Only the scatter of the new runs is drawn apart, in generated quantities.
  vector[4] link = [final_yield, -floor_gap * final_yield / 100, sharpness, 1 / (reaction_order - 1)]';
  vector[n_runs] trend = prior_intercept[1] + log_time + sum(activation_energy) * warmth;
  for (p in 1:n_predictors) {
    trend += product_scale * predictor_part[p] * predictor[p];
  }
  // Under the study's lowest concentration the law holds down to the trace, which zero acts as.
  for (c in 1:n_concentration) {
    trend += order[c] * log_concentration[c];
    for (i in 1:n_runs) {
      if (dilution[c, i] < 1) {
        trend[i] += order[c] * log(fmax(dilution[c, i], any_absent ? trace[1] : 0));
      }
    }
  }
  {
    int first = 1;
    for (f in 1:K) {
      if (shifts[f]) {
        int n = n_levels[f];
        vector[n] shift = activation_spread[1]
                          * sum_to_zero_constrain(segment(shift_free, first - sum(shifts[1:f - 1]), n - 1));
        activation_shift[first:first + n - 1] = shift;
        trend += shift[run_level[, f]] .* warmth;
        first += n;
      }
    }
  }
  // Standard deviations of the intercept, the surface, a condition's own scatter, and `no_terms`.
  vector[4] scale = [prior_intercept[2], product_scale * sqrt(1 - dot_self(predictor_part)), sum(own_noise), 0]';
  vector[n_level_pairs] correlation
      = level_correlation(weight, length_scale, kinship, n_level_pairs, level_pairs);
  vector[N] run_noise = rep_vector(noise, N);

  real lprior = noise_prior_lpdf(noise | noisy, assay_error, link, prior_noise, prior_repeat_noise)
                + lognormal_lpdf(own_noise | prior_noise[1], prior_noise[2])
                + normal_lpdf(activation_energy | prior_activation_energy[1], prior_activation_energy[2])
                + lognormal_lpdf(activation_spread | prior_activation_spread[1], prior_activation_spread[2])
                + normal_lpdf(order | prior_order[1], prior_order[2])
                + lognormal_lpdf(trace | prior_trace[1], prior_trace[2])
                + place_lpdf(place | prior_final_yield, earlier_top, carry)
                + lognormal_lpdf(reaction_order - 1 | prior_reaction_order[1], prior_reaction_order[2])
                + lognormal_lpdf(sharpness | prior_sharpness[1], prior_sharpness[2])
                + lognormal_lpdf(floor_gap | prior_floor_gap[1], prior_floor_gap[2])
                + lognormal_lpdf(product_scale | prior_product_scale[1], prior_product_scale[2])
                + normal_lpdf(weight_free | weight_prior[, 1], weight_prior[, 2])
                + lognormal_lpdf(length_scale | prior_length_scale[1], prior_length_scale[2])
                + normal_lpdf(kinship_free | prior_kinship[1], prior_kinship[2])
                + normal_lpdf(predictor_free | prior_predictor[1], prior_predictor[2])
                + normal_lpdf(carry_free | prior_carry[1], prior_carry[2]);
}
model {
  target += lprior;
  shift_free ~ std_normal();
  tail_z ~ std_normal();

  vector[N] latent, log_jacobian, noise_share;
  real leader_density;
  (latent, log_jacobian, noise_share, leader_density)
      = as_latent(y, link, noise, noisy, first_run, leaders, leader_z);
  target += censored_multi_normal_lpdf(latent | trend[1:N], gp_covariance(scale, correlation, patterns),
                                                run_noise .* noise_share, cens, tail_z, run_patterns);
  target += leader_density + sum(log_jacobian[observed]);
}
generated quantities {
  array[S] vector[M] y_new;                      // joint draws of the new runs, not cut at 0 or 100
  array[S] vector[noisy * M] mu_new;             // what endless repeats of them would average
  vector[M > 0 ? N : 0] y_filled, log_lik, pit;  // see forecast_rng; the last two leave the run out
  vector[n_simulated > 0 ? S : 0] simulated_log_lik;
  if (M > 0) {
    tuple(vector[N], vector[N], vector[N], real) fitted
        = as_latent(y, link, noise, noisy, first_run, leaders, leader_z);
    matrix[S, M] latent;
    (latent, y_filled, log_lik, pit, simulated_log_lik)
        = forecast_rng(S, y, fitted, cens, tail_z, link, trend, scale,
                       correlation, no_terms, run_noise, noisy, lattice, simulated);
    for (s in 1:S) {
      (y_new[s], mu_new[s]) = runs_rng(latent[s]', noise, link, noisy);
    }
  }
}
