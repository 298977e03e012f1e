//| about = "a normal model with main effects only and no limits on the yield"
//| censored = false
//| interactions = "none"
//| priors = { intercept = [30, 20], main_scale = 20, pair_scale = 10, noise = 20 }
//| hidden = ["main_z", "interaction_z"]
//|
//| [labels]
//| main_scale = "factor"
//| pair_scale = "pair"
//| main_effect = "level"
//| interaction = "level pair"

// yield = intercept + main effects + interactions + normal(0, noise)
//
// Each factor's main effects are normal with its own scale, and sum to zero. Each chosen pair of
// factors has a table of interactions, normal with its own scale, whose rows and columns sum to zero.
// Numeric settings count as names. By default no pairs are chosen, and only a result that was
// recorded as a limit, such as <5, is censored.

functions {
  #include functions/effects.stan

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

  /** Log density of a result, or log probability that it lies beyond its limit. */
  real censored_normal_lpdf(real y, int cens, real mu, real noise) {
    return cens == 0 ? normal_lpdf(y | mu, noise) : std_normal_lcdf(cens * (mu - y) / noise | );
  }
}
data {
  int<lower=0> N;                        // fitted runs
  int<lower=0> M;                        // runs to forecast; 0 while sampling
  int<lower=1> K;                        // factors
  array[K] int<lower=1> n_levels;
  array[N, K] int<lower=1> level;
  array[M, K] int<lower=1> level_new;
  vector[N] y;                           // percent, or the limit of a censored run
  array[N] int<lower=-1, upper=1> cens;  // -1 below y, 0 equal, 1 above
  int<lower=0> n_pairs;
  array[n_pairs, 2] int<lower=1, upper=K> pair;  // the factors that interact

  vector[2] prior_intercept;             // mean and sd of a normal
  real<lower=0> prior_main_scale, prior_pair_scale, prior_noise;  // sds of half-normals
}
transformed data {
  array[K, N] int main_at = main_places(level, n_levels);
  array[n_pairs, N] int interaction_at = interaction_places(level, n_levels, pair);
  array[K, M] int main_at_new = main_places(level_new, n_levels);
  array[n_pairs, M] int interaction_at_new = interaction_places(level_new, n_levels, pair);
  real least_noise = 0.005 * prior_intercept[2];  // so that equal yields cannot make it vanish

  // Summing to zero leaves n - 1 of a factor's n effects free.
  array[K] int n_free = n_levels;
  for (k in 1:K) {
    n_free[k] -= 1;
  }
}
parameters {
  real<offset=prior_intercept[1], multiplier=prior_intercept[2]> intercept;
  vector<lower=0>[K] main_scale;
  vector<lower=0>[n_pairs] pair_scale;
  real<lower=least_noise> noise;
  vector[sum(n_free)] main_z;
  vector[count_interactions(n_free, pair)] interaction_z;
}
transformed parameters {
  // Factors differ in size, so no array of sum_to_zero_vector or sum_to_zero_matrix can hold their
  // effects. sum_to_zero_constrain is the transform behind those types.
  vector[sum(n_levels)] main_effect;
  for (k in 1:K) {
    vector[n_free[k]] z = main_z[sum(n_free[1:k - 1]) + 1:sum(n_free[1:k])];
    main_effect[sum(n_levels[1:k - 1]) + 1:sum(n_levels[1:k])] = main_scale[k] * sum_to_zero_constrain(z);
  }
  vector[count_interactions(n_levels, pair)] interaction;
  for (p in 1:n_pairs) {
    matrix[n_free[pair[p, 1]], n_free[pair[p, 2]]] z = to_matrix(
        interaction_z[count_interactions(n_free, pair[1:p - 1]) + 1:count_interactions(n_free, pair[1:p])],
        n_free[pair[p, 1]], n_free[pair[p, 2]]);
    interaction[count_interactions(n_levels, pair[1:p - 1]) + 1:count_interactions(n_levels, pair[1:p])]
        = pair_scale[p] * to_vector(sum_to_zero_constrain(z));
  }

  real lprior = normal_lpdf(intercept | prior_intercept[1], prior_intercept[2])
                + normal_lpdf(main_scale | 0, prior_main_scale)
                + normal_lpdf(pair_scale | 0, prior_pair_scale)
                + normal_lpdf(noise | 0, prior_noise);
}
model {
  vector[N] mu = regression(intercept, main_effect, interaction, main_at, interaction_at);

  target += lprior;
  main_z ~ std_normal();
  interaction_z ~ std_normal();
  for (i in 1:N) {
    y[i] ~ censored_normal(cens[i], mu[i], noise);
  }
}
generated quantities {
  vector[M] y_new;                // a joint draw of the new runs
  vector[M > 0 ? N : 0] log_lik;  // given the effects
  if (M > 0) {
    vector[M] mu_of_new = regression(intercept, main_effect, interaction, main_at_new, interaction_at_new);
    vector[N] mu = regression(intercept, main_effect, interaction, main_at, interaction_at);
    y_new = to_vector(normal_rng(mu_of_new, noise));
    for (i in 1:N) {
      log_lik[i] = censored_normal_lpdf(y[i] | cens[i], mu[i], noise);
    }
  }
}
