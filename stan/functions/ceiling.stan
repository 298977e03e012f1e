// For links that flatten at a learned ceiling. `link` begins [ceiling, floor, sharpness].

/** How far each yield lies under the ceiling, in units of the bend. */
vector headroom(vector y, vector link) {
  return (link[3] / (link[1] - link[2])) * (link[1] - y);
}

/**
 * The log of the shortfall: the share of the way from floor to ceiling that a yield has still to go.
 * It is softened, so that a yield can lie a little above the ceiling:
 *
 *   shortfall = softplus(sharpness * (ceiling - y) / (ceiling - floor)) / softplus(sharpness)
 */
vector log_shortfall(vector y, vector link) {
  return log(log1p_exp(fmax(headroom(y, link), -700))) - log(log1p_exp(link[3]));
}

/** The log of how fast the shortfall shrinks as the yield rises. */
vector log_shrinkage(vector y, vector link) {
  return log(link[3] / (link[1] - link[2]) / log1p_exp(link[3])) + log_inv_logit(headroom(y, link));
}

/** The yield that has this shortfall. */
vector short_by(vector shortfall, vector link) {
  return link[1] - (link[1] - link[2]) / link[3] * log(expm1(log1p_exp(link[3]) * shortfall));
}

/** A ceiling's place is the logit of where it lies from 2% to 105%. */
real ceiling_at(real place) {
  return 2 + 103 * inv_logit(place);
}

/** The share of that way at which a yield lies, kept off the ends. */
real share_at(real y) {
  return fmin(fmax((y - 2) / 103, 0.02), 0.95);
}

/**
 * Move the sampler's coordinates, not the prior. The likelihood has a wall where the ceiling sinks
 * under the best yield and is flat above it, so steps are short at the wall and long above.
 *
 * @param free The value that the sampler moves
 * @param y The fitted yields
 * @param soft How far results can lie above the ceiling: 0 barely, 1 a little, 2 well above
 * @return The ceiling's place
 */
real place_jacobian(real free, data vector y, int soft) {
  real wall = rows(y) > 0 ? share_at((soft ? 0.95 : 1.02) * max(y)) : 0.5;
  // The slope under the wall. Above it, the slope is one more.
  real fine = {0.014, 0.045, 0.12}[soft + 1] / (1 - wall);
  jacobian += log(fine + inv_logit(free - 1));
  return logit(wall) + fine * free + log1p_exp(free - 1);
}

/**
 * Another move of the coordinates, not the prior. Most of a round's gain can lie in the long tail of
 * high ceilings, which draws from a normal at the mode reach only if it is folded in.
 *
 * @param stretch Where the stretching starts, and how fast it grows. Zeros leave `free` as it is
 */
real stretched_jacobian(real free, data vector stretch) {
  real beyond = fdim(free, stretch[1]);
  jacobian += log1p(2 * stretch[2] * beyond);
  return free + stretch[2] * square(beyond);
}

/**
 * The prior of a ceiling's place, given how high an earlier screen of a related reaction went.
 * A low one lowers it. A high one only narrows it, because on an unrelated reaction that oversells rounds.
 *
 * @param prior Mean and sd of the place, for either screen
 * @param earlier_top That screen's top yield
 * @param carry The correlation between the two places; empty with no earlier screen
 */
real place_lpdf(real place, vector prior, real earlier_top, vector carry) {
  if (rows(carry) == 0) {
    return normal_lpdf(place | prior[1], prior[2]);
  }
  real earlier = fmin(logit(share_at(earlier_top)) - prior[1], 0);
  return normal_lpdf(place | prior[1] + carry[1] * earlier, prior[2] * sqrt(1 - square(carry[1])));
}
