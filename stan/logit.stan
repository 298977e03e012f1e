//| about = "a censored logit with main effects and pair interactions"
//| below = 1
//| above = 99.5
//| interactions = "categorical"
//| priors = { intercept = [-1, 1.5], main_scale = 1.5, pair_scale = 1, noise = 1.5 }

// logit(yield / 100) = intercept + main effects + pair interactions + noise.
// Effects are normal, sum to zero and have a scale for each factor or pair. Numbers count as names.

functions {
  #include functions/all.stan

  vector to_latent(vector y, vector link) {
    return logit(y / 100);
  }
  vector to_yield(vector latent, vector link) {
    return 100 * inv_logit(latent);
  }
  vector log_slope(vector y, vector link) {
    return log(100) - log(y) - log(100 - y);
  }
}
#include blocks/anova.stan
