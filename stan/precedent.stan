//| about = "success or failure of each condition, from a record that lists some of the successes"
//| sampler = { warmup = 100, draws = 600, adapt_delta = 0.75 }
//|
//| [priors]
//| recording = [1, 1]         # beta, for the chance that a success is recorded, or a failure
//| centre = [-0.8, 0.7]       # normal; the share of successes is about Phi(centre)
//| sharpness = [1.6, 0.4]     # lognormal
//| weight = 0.4               # sd of the log
//| pair_ratio = [-0.7, 0.3]   # lognormal

// A condition succeeds with probability p, a logistic in main effects and pairwise interactions.
// A success is recorded with probability c and a failure with probability d, whatever the
// condition. Only where p levels off near 1 can the record tell a low c from few successes.

functions {
  /**
   * The log odds of success. Standardising the surface leaves the share of successes to `centre`
   * alone, so that its prior means the same for any number of factors.
   */
  vector log_odds(vector surface, real centre, real sharpness) {
    real slope = sharpness / sd(surface);
    return fma(slope, surface, sharpness * centre - slope * mean(surface));
  }
}
data {
  int<lower=2> n_conditions;  // successes first, then failures, then the unrecorded
  int<lower=0, upper=n_conditions> n_successes;
  int<lower=0, upper=n_conditions - n_successes> n_failures;
  int<lower=0, upper=n_conditions> n_candidates;  // those that the share is of
  array[n_candidates] int<lower=1, upper=n_conditions> candidate;
  int<lower=0, upper=1> forecast;  // write each condition's probabilities?

  // The design, in compressed sparse rows. A term is one factor or a pair of them.
  int<lower=1> n_factors;
  int<lower=0> n_pairs;
  array[2, n_pairs] int<lower=1, upper=n_factors> pair;
  int<lower=1> n_effects;
  array[n_effects] int<lower=1, upper=n_factors + n_pairs> term;
  int<lower=1> n_entries;
  vector[n_entries] entry;
  array[n_entries] int<lower=1, upper=n_effects> entry_effect;
  array[n_conditions + 1] int<lower=1, upper=n_entries + 1> row_start;

  vector<lower=0>[2] prior_recording;
  vector[2] prior_centre;
  vector[2] prior_sharpness;
  real<lower=0> prior_weight;
  vector[2] prior_pair_ratio;
}
transformed data {
  int n_known = n_successes + n_failures;
}
parameters {
  real<lower=0, upper=1> c;                        // chance that a success is recorded
  array[n_failures > 0] real<lower=0, upper=1> d;  // and a failure; 0 if none ever was
  real centre;                                     // mean log odds, in units of their sd
  real<lower=0> sharpness;                         // sd of the log odds over the conditions
  vector<lower=0>[n_factors] weight;               // how much each factor matters, relatively
  real<lower=0> pair_ratio;                        // size of interactions beside main effects
  vector[n_effects] effect_free;
}
transformed parameters {
  // Factors that matter alone are the likelier to interact.
  vector[n_factors + n_pairs] term_scale
      = append_row(weight, pair_ratio * weight[pair[1]] .* weight[pair[2]]);
}
model {
  vector[n_conditions] odds = log_odds(
      csr_matrix_times_vector(n_conditions, n_effects, entry, entry_effect, row_start,
                              term_scale[term] .* effect_free), centre, sharpness);

  c ~ beta(prior_recording[1], prior_recording[2]);
  d ~ beta(prior_recording[1], prior_recording[2]);
  centre ~ normal(prior_centre[1], prior_centre[2]);
  sharpness ~ lognormal(prior_sharpness[1], prior_sharpness[2]);
  weight ~ lognormal(0, prior_weight);
  pair_ratio ~ lognormal(prior_pair_ratio[1], prior_pair_ratio[2]);
  effect_free ~ std_normal();

  // Recorded: c p for a success, d (1 - p) for a failure. The rest were neither.
  target += n_successes * log(c) + n_failures * sum(log(d));
  1 ~ bernoulli_logit(head(odds, n_successes));
  0 ~ bernoulli_logit(segment(odds, n_successes + 1, n_failures));
  0 ~ bernoulli(fma(c - sum(d), inv_logit(tail(odds, n_conditions - n_known)), sum(d)));
}
generated quantities {
  real share;                                      // of the candidates that succeed
  vector[forecast * n_conditions] p_success;       // from the factors alone
  vector[forecast * n_conditions] p_given_record;  // knowing also whether it was recorded
  {
    vector[n_conditions] p = inv_logit(log_odds(
        csr_matrix_times_vector(n_conditions, n_effects, entry, entry_effect, row_start,
                                term_scale[term] .* effect_free), centre, sharpness));
    vector[n_conditions] given = (1 - c) * p ./ ((1 - c) * p + (1 - sum(d)) * (1 - p));
    for (i in 1:n_known) {
      given[i] = i <= n_successes;
    }
    share = 1.0 * sum(bernoulli_rng(given[candidate])) / n_candidates;
    if (forecast) {
      p_success = p;
      p_given_record = given;
    }
  }
}
