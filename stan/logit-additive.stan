//| about = "a censored logit with main effects only"
//| below = 1
//| above = 99.5
//| interactions = "none"
//| priors = { intercept = [-1, 1.5], main_scale = 1.5, pair_scale = 1, noise = 1.5 }

#include logit.stan
