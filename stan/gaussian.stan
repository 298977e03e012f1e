//| about = "a normal model with main effects only and no limits on the yield"
//| interactions = "none"
//| priors = { intercept = [30, 20], main_scale = 20, pair_scale = 10, noise = 20 }

#include tobit.stan
