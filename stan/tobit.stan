//| about = "a censored normal model with main effects and pair interactions"
//| below = 1
//| above = 99.5
//| interactions = "categorical"
//| priors = { intercept = [30, 20], main_scale = 20, pair_scale = 10, noise = 20 }

// yield = intercept + main effects + pair interactions + noise.
// Effects are normal, sum to zero and have a scale for each factor or pair. Numbers count as names.

functions {
  #include functions/all.stan

  vector to_latent(vector y, vector link) {
    return y;
  }
  vector to_yield(vector latent, vector link) {
    return latent;
  }
  vector log_slope(vector y, vector link) {
    return zeros_vector(rows(y));
  }
}
#include blocks/anova.stan
