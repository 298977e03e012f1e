/**
 * Map an unbounded parameter to a positive scale.
 *
 * Stan's usual exponential makes the tail of a half-normal prior so steep that trajectories
 * diverge in it. This map is exponential near zero and linear beyond.
 *
 * @param free Unbounded values
 * @param typical The size at which the map turns linear
 */
vector positive_jacobian(vector free, real typical) {
  jacobian += sum(log_inv_logit(free));
  return typical * log1p_exp(free);
}

/**
 * Map one unbounded parameter to another, finely below a point and coarsely above it.
 *
 * @param free The value that the sampler moves
 * @param corner About where the slope changes
 * @param fine The slope below the corner; above, it is one more
 */
real stretched_jacobian(real free, real corner, real fine) {
  jacobian += log(fine + inv_logit(free - 1));
  return corner + fine * free + log1p_exp(free - 1);
}
