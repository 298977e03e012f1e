//| about = "a censored normal model with main effects and pair interactions"
//| interactions = "categorical"
//| priors = { intercept = [30, 20], main_scale = 20, pair_scale = 10, noise = 20 }
//| sampler = { warmup = 90, draws = 400, adapt_delta = 0.75, warmup_depth = 4, dense = true, exact = false }
//| hidden = ["main_free", "pair_free", "noise_free", "tail_z"]
//|
//| [labels]
//| main_scale = "factor"
//| pair_scale = "pair"
//| main_effect = "level"
//| interaction = "level pair"
//| tail_z = "censored reaction"

// yield = intercept + main effects + interactions + normal(0, noise)
//
// Each factor's main effects are normal with its own scale, and sum to zero. Each chosen pair of
// factors has a table of interactions, normal with its own scale, whose rows and columns sum to zero.
// Numeric settings count as names. A yield beyond the assay's limits is censored.
//
// The sampler sees only the scales and the censored values. The effects are integrated out of the
// likelihood, and drawn in generated quantities.

functions {
  #include functions/censored_normal.stan
  #include functions/effects.stan
  #include functions/integrated_effects.stan

  /** The expected yield of each run, from the places of its effects. */
  vector regression(real intercept, vector main_effect, vector interaction,
                    array[,] int main_at, array[,] int interaction_at) {
    vector[size(main_at[1])] mu = rep_vector(intercept, size(main_at[1]));
    for (places in main_at) {
      mu += main_effect[places];
    }
    for (places in interaction_at) {
      mu += interaction[places];
    }
    return mu;
  }
}
data {
  int<lower=0> N;                        // fitted runs
  int<lower=0> M;                        // runs to forecast; 0 while sampling
  int<lower=0> S;                        // draws of the effects for each draw of the scales
  int<lower=1> K;                        // factors
  array[K] int<lower=1> n_levels;
  array[N, K] int<lower=1> level;
  array[M, K] int<lower=1> level_new;
  vector[N] y;                           // percent, or the limit of a censored run
  array[N] int<lower=-1, upper=1> cens;  // -1 below y, 0 equal, 1 above; censored runs come last
  int<lower=0> n_pairs;
  array[n_pairs, 2] int<lower=1, upper=K> pair;  // the factors that interact

  vector[2] prior_intercept;             // mean and sd of a normal
  real<lower=0> prior_main_scale, prior_pair_scale, prior_noise;  // sds of half-normals

  // Look-up tables that make the covariance quick. See `censored_multi_normal`.
  int<lower=0> n_patterns, n_parts, n_run_pairs;
  array[K] vector[n_patterns] same_level;
  tuple(array[n_parts] int, array[n_run_pairs] int) run_patterns;
}
transformed data {
  array[K, M] int main_at_new = main_places(level_new, n_levels);
  array[n_pairs, M] int interaction_at_new = interaction_places(level_new, n_levels, pair);
  real least_noise = 0.005 * prior_intercept[2];  // so that equal yields cannot make it vanish
}
parameters {
  vector[K] main_free;
  vector[n_pairs] pair_free;
  vector[1] noise_free;
  vector[sum(abs(cens))] tail_z;         // where each censored run lies beyond its limit
}
transformed parameters {
  vector[K] main_scale = positive_jacobian(main_free, prior_main_scale / 4);
  vector[n_pairs] pair_scale = positive_jacobian(pair_free, prior_pair_scale / 4);
  real noise = least_noise + positive_jacobian(noise_free, prior_noise / 4)[1];

  real lprior = normal_lpdf(main_scale | 0, prior_main_scale)
                + normal_lpdf(pair_scale | 0, prior_pair_scale)
                + normal_lpdf(noise | 0, prior_noise);
}
model {
  vector[n_patterns] covariance
      = effects_integrated_out((prior_intercept[2], main_scale, pair_scale), same_level, n_levels, pair);

  target += lprior;
  tail_z ~ std_normal();
  y ~ censored_multi_normal(rep_vector(prior_intercept[1], N), covariance, rep_vector(noise, N),
                            cens, tail_z, run_patterns);
}
generated quantities {
  real intercept;
  vector[sum(n_levels)] main_effect;
  vector[count_interactions(n_levels, pair)] interaction;
  array[S] vector[M] y_new;                      // joint draws of the new runs
  vector[M > 0 ? N : 0] y_filled, log_lik, pit;  // see filled_screen and leave_one_out_rng
  if (S > 0) {
    tuple(real, vector[K], vector[n_pairs]) scale = (prior_intercept[2], main_scale, pair_scale);
    matrix[N, N] cov = screen_covariance(scale, noise, level, n_levels, pair);
    matrix[N, N] L = cholesky_decompose(cov);
    vector[N] residual = y - prior_intercept[1];
    vector[N] filled = filled_screen(residual, cens, tail_z, cov, run_patterns.1);
    if (n_parts > 1) {
      filled = censored_gibbs_rng(filled, residual, cens, chol2inv(L), 30);
    }

    for (s in 1:S) {
      (intercept, main_effect, interaction)
          = effects_rng(filled, L, prior_intercept[1], scale, noise, level, n_levels, pair);
      vector[M] mu = regression(intercept, main_effect, interaction, main_at_new, interaction_at_new);
      for (m in 1:M) {
        y_new[s, m] = normal_rng(mu[m], noise);
      }
    }
    if (M > 0 && N > 0) {
      y_filled = filled + prior_intercept[1];
      (log_lik, pit) = leave_one_out_rng(residual, filled, cens, chol2inv(L), zeros_vector(N));
    }
  }
}
