//| about = "a censored logit with main effects only"
//| interactions = "none"
//| priors = { intercept = [-1, 1.5], main_scale = 1.5, pair_scale = 1, noise = 1.5 }
//| sampler = { warmup = 100, draws = 400, adapt_delta = 0.75, warmup_depth = 4, exact = false }
//| hidden = ["main_free", "pair_free", "noise_free", "tail_z"]
//|
//| [labels]
//| main_scale = "factor"
//| pair_scale = "pair"
//| main_effect = "level"
//| interaction = "level pair"
//| tail_z = "censored reaction"

#include logit.stan
