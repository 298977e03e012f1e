"""The largest inputs accepted. Anything beyond is refused before work starts."""

FILE_BYTES = 20_000_000
UNPACKED_BYTES = 200_000_000  # of a workbook, which is a zip archive
RESULT_LINES = 20_000  # in a results file, rows not yet run included
TABLE_LINES = 250_000  # in a list of candidates or a complete table
COLUMNS = 2_000
FEWEST_REACTIONS = 3
REACTIONS = 6_000
FACTORS = 20
LEVELS = 1_000  # of one factor, settings off the grid included
CONDITIONS = 2_000_000
SCATTERED_CONDITIONS = 3_000  # listed candidates, when their full grid exceeds CONDITIONS
LARGEST_ROUND = 1_536
ASSAY_ERROR = 30  # hundredths of the response's span
REQUIREMENTS = 12
BLOCKS = 200
SUBSTRATES = 50  # that a condition is judged across
PREDICTORS = 12
ATOMS = 500  # in one SMILES
