// The study, as every program receives it. Yields are in percent.

// Factors. A gap is a distance between two levels of one factor: 0 from a level to itself, 1
// between two names, and the share of the factor's range between two numbers.
int<lower=1> n_factors;
array[n_factors] int<lower=1> n_levels;
array[n_factors] int<lower=0, upper=1> is_numeric;
int<lower=1> n_gaps;
vector<lower=0>[n_gaps] gap;
array[n_gaps] int<lower=1, upper=n_factors> gap_factor;
int<lower=1> n_level_pairs;
array[n_level_pairs] int<lower=1, upper=n_gaps> level_gap;  // a square table a factor, end to end
vector[sum(n_levels)] level_value;                          // settings, end to end; 0 for names
int<lower=0> n_pairs;
array[n_pairs, 2] int<lower=1, upper=n_factors> pair;       // factors with an interaction scale

// The screen. The first n_fitted rows enter the likelihood and the rest are held out, so
// n_fitted = 0 turns the likelihood off.
int<lower=0> n_rows;
int<lower=0, upper=n_rows> n_fitted;
vector[n_rows] y;                            // the yield, or the limit of a censored row
array[n_rows] int<lower=-1, upper=1> side;   // -1: below y; 0: equal to y; 1: above y
int<lower=0, upper=1> noisy;                 // 1 to tell a condition's true yield from a run's
real<lower=0> assay_error;                   // sd of repeats at 50% yield, in points; 0 if unstated

// Fitted rows come in blocks, censored rows last in each. One block is the exact likelihood; the
// largest screens have several. A pattern is the gaps between two rows, one for each factor.
int<lower=0> n_blocks;
array[n_blocks] int<lower=1> block_size;
array[n_blocks] int<lower=0> block_censored;
int<lower=0> n_patterns;
array[n_factors, n_patterns] int<lower=1, upper=n_gaps> pattern_gap;
int<lower=0> n_row_pairs;
array[n_row_pairs] int<lower=1, upper=n_patterns> row_pattern;  // a square table a block

// What to forecast. Points are the screen's rows, then the candidates. They sit on a lattice whose
// axes are groups of factors; a position on an axis fixes the levels of that group.
int<lower=0> n_surfaces;                     // joint draws for each posterior draw; 0 to sample
int<lower=0> n_candidates;
int<lower=0, upper=n_candidates> n_watched;  // the first candidates, checked for convergence
int<lower=1> n_axes;
array[n_axes] int<lower=1> axis_size;
array[n_factors] int<lower=1, upper=n_axes> factor_axis;
array[n_factors, max(axis_size)] int<lower=1> axis_level;
array[n_rows + n_candidates] int<lower=1, upper=prod(axis_size)> point_cell;  // first axis fastest

// A round not yet run: results at the first n_simulated candidates, other ones for each surface.
int<lower=0, upper=n_candidates * (n_fitted == n_rows)> n_simulated;
array[n_simulated] vector[n_surfaces] simulated_y;
array[n_simulated, n_surfaces] int<lower=-1, upper=1> simulated_side;

// What the group knew beforehand.
int<lower=0> n_related;                                    // factors whose levels have a likeness
array[n_related] int<lower=1, upper=n_factors> related;
vector<lower=-1, upper=1>[n_gaps] gap_likeness;            // a correlation between the two levels
int<lower=0> n_predictors;
array[n_predictors] vector[n_rows + n_candidates] predictor;  // mean 0 and sd 1 over the conditions
int<lower=0, upper=1> any_earlier;                         // 1 if a predictor is an earlier screen's forecast
real<lower=0, upper=100> earlier_top;                      // how high such screens went
