//| about = "a rate law with a learned activation energy, orders and final yield"
//| below = 1
//| above = 99.5
//| interactions = "none"
//| ceiling = "final_yield"
//| uses = ["repeats", "knowledge"]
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
//| pair_scale = [-1, 0.7]           # log; only with `interactions`
//| repeat_noise = [-1.7, 0.9]       # log; only with replicates and no stated assay error
//| kinship = [-0.3, 1.4]            # logit; only with a similarity between levels
//| predictor = [0.3, 1]             # see predictor_parts; only with predictors
//| carry = [1.1, 0.5]               # logit; only with an earlier screen

// yield = final_yield * conversion, d conversion / d time = rate * (1 - conversion) ^ reaction_order,
// rate = exp(effects - activation energy / RT) * the product of concentration ^ order.
// The latent is log(rate * time). The effects are a Gaussian process over the conditions: what the
// reagents do to the rate, and how far the settings depart from the law. Each reagent also shifts
// the activation energy.

functions {
  #include functions/all.stan
  #include functions/ceiling.stan
  #include functions/repeats.stan

  // The integrated rate law. The shortfall is the share unconverted; link[4] = 1 / (reaction_order - 1).
  vector to_latent(vector y, vector link) {
    return log(link[4] * expm1(-log_shortfall(y, link) / link[4]));
  }
  vector to_yield(vector latent, vector link) {
    return short_by(exp(fmax(-link[4] * log1p(exp(latent) / link[4]), -700)), link);
  }
  vector log_slope(vector y, vector link) {
    vector[rows(y)] left = log_shortfall(y, link);
    return log_shrinkage(y, link) - log(link[4]) - left - log1m_exp(left / link[4]);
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
  #include blocks/data.stan
  array[n_factors] int<lower=0, upper=1> role_temperature;
  array[n_factors] int<lower=0, upper=1> role_time;
  array[n_factors] int<lower=0, upper=1> role_concentration;
  array[n_factors] int<lower=0, upper=1> role_in_kelvin;      // a temperature in neither is in °C
  array[n_factors] int<lower=0, upper=1> role_in_fahrenheit;
  array[n_factors] int<lower=1> n_own_levels;  // the study's levels; later ones are only forecast
  vector[2] prior_intercept;
  vector[2] prior_activation_energy;
  vector[2] prior_activation_spread;
  vector[2] prior_order;
  vector[2] prior_trace;
  vector[2] prior_final_yield;
  vector[2] prior_reaction_order;
  vector[2] prior_sharpness;
  vector[2] prior_floor_gap;
  vector[2] prior_product_scale;
  vector[2] prior_weight;
  vector[2] prior_departure;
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
  int n_temperature = sum(role_temperature);
  int n_concentration = sum(role_concentration);
  if (n_temperature > 1 || sum(role_time) > 1) {
    reject("The rate law takes one temperature and one time, and the study has ", n_temperature,
           " and ", sum(role_time), ". Name the reaction's own under [model.roles].");
  }

  // The terms of the rate law at each point.
  vector[n_points] warmth = zeros_vector(n_points);
  vector[n_points] log_time = zeros_vector(n_points);
  array[n_concentration] vector[n_points] log_concentration;  // no lower than at the study's lowest
  array[n_concentration] vector[n_points] dilution;           // in multiples of that lowest
  int any_absent = 0;                              // 1 if the study has a concentration of zero
  array[n_factors] int shifts;                     // 1 if its levels shift the activation energy
  int n_names = 0;                                 // the levels that do
  array[n_factors] vector[2] weight_prior;
  for (f in 1:n_factors) {
    vector[n_levels[f]] setting = segment(level_value, sum(n_levels[1:f - 1]) + 1, n_levels[f]);
    int n_own = n_own_levels[f];
    if (role_temperature[f]) {
      warmth = arrhenius(setting, n_own, role_in_kelvin[f], role_in_fahrenheit[f])[point_level[f]];
    } else if (role_time[f]) {
      // Next to nothing forms in no time.
      log_time = log_ratio(multiples(setting, n_own), n_own, exp(-10))[point_level[f]];
    } else if (role_concentration[f]) {
      int c = sum(role_concentration[1:f]);
      vector[n_levels[f]] multiple = multiples(setting, n_own);
      log_concentration[c] = log_ratio(multiple, n_own, 1)[point_level[f]];
      dilution[c] = multiple[point_level[f]];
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
  vector[n_factors] weight_free;
  vector<lower=0>[n_numeric] length_scale;  // how far a setting must move to depart from the law
  vector<lower=0>[n_pairs] pair_scale;
  real<lower=0.03> noise;                   // scatter of one run's log rate
  vector<lower=0>[noisy] own_noise;         // scatter that a condition's runs share
  vector[n_related] kinship_free;
  vector[n_predictors] predictor_free;
  vector[any_earlier] carry_free;
  vector[n_censored] depth;                 // where each censored row lies within its tail
}
transformed parameters {
  real place_free = place_jacobian(final_free, y[1:n_fitted]);
  real final_yield = ceiling_at(place_free);  // percent
  vector[n_names] activation_shift;                    // kJ/mol, summing to zero over a factor
  vector[n_factors] weight = inv_logit(weight_free);   // similarity lost when a factor changes
  vector[n_related] kinship = inv_logit(kinship_free);  // how far like levels behave alike
  vector[n_predictors] predictor_part = predictor_parts(predictor_free);
  vector[any_earlier] carry = inv_logit(carry_free);    // how far an earlier screen's top carries over

  vector[4] link = [final_yield, -floor_gap * final_yield / 100, sharpness, 1 / (reaction_order - 1)]';
  vector[n_points] latent_trend = log_time + sum(activation_energy) * warmth
                                  + combined(log_concentration, order, n_points)
                                  + combined(predictor, product_scale * predictor_part, n_points);
  // Under the study's lowest concentration the law holds down to the trace, which zero acts as.
  for (c in 1:n_concentration) {
    for (i in 1:n_points) {
      if (dilution[c, i] < 1) {
        latent_trend[i] += order[c] * log(fmax(dilution[c, i], any_absent ? trace[1] : 0));
      }
    }
  }
  {
    int first = 1;
    for (f in 1:n_factors) {
      if (shifts[f]) {
        int n = n_levels[f];
        vector[n] shift = activation_spread[1]
                          * sum_to_zero_constrain(segment(shift_free, first - sum(shifts[1:f - 1]), n - 1));
        activation_shift[first:first + n - 1] = shift;
        latent_trend += shift[point_level[f]] .* warmth;
        first += n;
      }
    }
  }
  vector[n_gaps] product_cov = 1 - weight[gap_factor] .* unlikeness(gap, gap_numeric, length_scale)
                                   .* unshared(gap_likeness, gap_related, kinship);
  product_cov *= (1 - dot_self(predictor_part)) ^ (1.0 / n_factors);  // what the predictors leave
  real own_variance = dot_self(own_noise);
  vector[n_rows] row_noise = rep_vector(noise, n_rows);
  #include blocks/density.stan
}
model {
  activation_energy ~ normal(prior_activation_energy[1], prior_activation_energy[2]);
  order ~ normal(prior_order[1], prior_order[2]);
  trace ~ lognormal(prior_trace[1], prior_trace[2]);
  activation_spread ~ lognormal(prior_activation_spread[1], prior_activation_spread[2]);
  shift_free ~ std_normal();
  place_free ~ place(prior_final_yield, earlier_top, carry);
  reaction_order - 1 ~ lognormal(prior_reaction_order[1], prior_reaction_order[2]);
  sharpness ~ lognormal(prior_sharpness[1], prior_sharpness[2]);
  floor_gap ~ lognormal(prior_floor_gap[1], prior_floor_gap[2]);
  product_scale ~ lognormal(prior_product_scale[1], prior_product_scale[2]);
  weight_free ~ normal(weight_prior[, 1], weight_prior[, 2]);
  length_scale ~ lognormal(prior_length_scale[1], prior_length_scale[2]);
  pair_scale ~ lognormal(prior_pair_scale[1], prior_pair_scale[2]);
  kinship_free ~ normal(prior_kinship[1], prior_kinship[2]);
  predictor_free ~ normal(prior_predictor[1], prior_predictor[2]);
  carry_free ~ normal(prior_carry[1], prior_carry[2]);
  own_noise ~ lognormal(prior_noise[1], prior_noise[2]);
  // An assay error of e at 50% is 4 p (1 - p) e at a share p. It is matched at half conversion.
  noise ~ run_noise(noisy, 0.04 / log(2) * assay_error * (1 - final_yield / 200),
                    prior_noise, prior_repeat_noise);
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
