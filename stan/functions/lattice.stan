/** A matrix of independent standard normals. */
matrix normals_rng(int n_rows, int n_columns) {
  return to_matrix(normal_rng(zeros_vector(n_rows * n_columns), 1), n_rows, n_columns);
}

/** The length of square tables of these sizes, laid end to end. */
int sum_of_squares(array[] int sizes) {
  int total = 0;
  for (n in sizes) {
    total += n * n;
  }
  return total;
}

/**
 * Multiply an array along its first axis, and move that axis to the end.
 *
 * @param square_matrix As wide as the first axis
 * @param values The array, first axis fastest, in a matrix of any shape
 */
matrix along_axis(matrix square_matrix, matrix values) {
  int n = rows(square_matrix);
  return to_matrix(values, n, num_elements(values) %/% n)' * square_matrix';
}

/**
 * Multiply by a Kronecker product of covariances, or by its square root, without forming it.
 *
 * @param axis_cov One square table for each axis, end to end
 * @param axis_size Their sizes
 * @param values One row for each cell of the lattice, one column for each surface
 * @param use_root 1 to multiply by the square root
 * @return One row for each surface, one column for each cell
 */
matrix kronecker_times(vector axis_cov, array[] int axis_size, matrix values, int use_root) {
  matrix[rows(values), cols(values)] turned = values;
  int start = 1;
  for (n in axis_size) {
    matrix[n, n] cov = to_matrix(segment(axis_cov, start, n * n), n, n);
    turned = to_matrix(along_axis(use_root ? root(cov) : cov, turned), rows(values), cols(values));
    start += n * n;
  }
  return to_matrix(turned, cols(values), rows(values));
}

/**
 * Centre tables so that each of their rows and columns sums to zero.
 *
 * @param tables One column for each table, flattened by columns
 * @return One row for each table
 */
matrix zero_sum_tables(matrix tables, int n_rows, int n_columns) {
  return to_matrix(along_axis(zero_sum(n_columns), along_axis(zero_sum(n_rows), tables)),
                   cols(tables), rows(tables));
}

/** Where each (row, column) lies in a table of n_rows rows, flattened by columns. */
array[] int table_cell(array[] int row_index, array[] int column_index, int n_rows) {
  array[size(row_index)] int cell;
  for (i in 1:size(cell)) {
    cell[i] = row_index[i] + n_rows * (column_index[i] - 1);
  }
  return cell;
}

/** Add each row of `values` into the row of a table that `cell` gives for it. */
matrix sum_by_cell(matrix values, array[] int cell, int n_cells) {
  matrix[n_cells, cols(values)] total = rep_matrix(0, n_cells, cols(values));
  for (i in 1:rows(values)) {
    total[cell[i]] += values[i];
  }
  return total;
}

/** For each point, the first one that lies in the same cell. */
array[] int first_in_cell(array[] int cell, int n_cells) {
  array[n_cells] int first;
  for (i in reverse(linspaced_int_array(size(cell), 1, size(cell)))) {
    first[cell[i]] = i;
  }
  return first[cell];
}
