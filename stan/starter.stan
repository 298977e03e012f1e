//| about = "a censored logit with an effect for each level"
//| priors = { intercept = [-1, 1.5], effect_scale = 1.5, noise = 1.5 }
//| labels = { effect_scale = "factor", effect = ["factor", "level"] }
//| hidden = ["effect_z"]

// A model to start from. The //| lines above are optional: they set the priors, label the output
// and hide working variables. The manual's "Your own model" lists all the data on offer.
//
// logit(yield / 100) = intercept + an effect for each factor's level + normal(0, noise)

functions {
  // The expected logit of each run. Writing it once keeps the fit and the forecast in step.
  vector regression(real intercept, array[] vector effect, array[,] int level) {
    vector[size(level)] mu = rep_vector(intercept, size(level));
    for (k in 1:size(effect)) {
      mu += effect[k][level[, k]];
    }
    return mu;
  }
}
data {
  // Declare only what you use.
  int<lower=0> N;                        // fitted runs; 0 when screens are simulated from the priors
  int<lower=0> M;                        // runs to forecast; 0 while sampling
  int<lower=1> K;                        // factors, in the study's order
  array[K] int<lower=1> n_levels;
  array[N, K] int<lower=1> level;
  array[M, K] int<lower=1> level_new;
  vector[N] y;                           // percent, or the limit of a censored run
  array[N] int<lower=-1, upper=1> cens;  // -1 below y, 0 equal, 1 above

  // Each prior x in the header arrives as prior_x, and `check` tests how much it matters.
  vector[2] prior_intercept;
  real<lower=0> prior_effect_scale, prior_noise;
}
parameters {
  real intercept;
  vector<lower=0>[K] effect_scale;
  array[K] vector[max(n_levels)] effect_z;  // a factor with fewer levels leaves the rest unused
  real<lower=0.01> noise;
}
transformed parameters {
  array[K] vector[max(n_levels)] effect;
  for (k in 1:K) {
    effect[k] = effect_scale[k] * effect_z[k];
  }
  // Optional: with the priors gathered in lprior, ArviZ can power-scale them.
  real lprior = normal_lpdf(intercept | prior_intercept[1], prior_intercept[2])
                + normal_lpdf(effect_scale | 0, prior_effect_scale)
                + normal_lpdf(noise | 0, prior_noise);
}
model {
  vector[N] z = (logit(y / 100) - regression(intercept, effect, level)) / noise;

  target += lprior;
  for (k in 1:K) {
    effect_z[k] ~ std_normal();
  }
  for (i in 1:N) {
    target += cens[i] == 0 ? std_normal_lpdf(z[i]) - log(noise) : std_normal_lcdf(-cens[i] * z[i] | );
  }
}
generated quantities {
  // The one required output: a joint draw of the new runs, in percent, noise included.
  vector[M] y_new = regression(intercept, effect, level_new);
  for (m in 1:M) {
    y_new[m] = 100 * inv_logit(normal_rng(y_new[m], noise));
  }
}
