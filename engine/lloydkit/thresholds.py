"""Every size at which the engine changes its method, and the size of every sample.

"Case" names the benchmark that a number serves, as docs/performance.md labels it: rerun that, and a
shape on either side of it, after a change. Sizes that are compiled in are in `kernels/arrays.py`.
"""

from typing import NamedTuple


class TrialLength(NamedTuple):
    """When a short run that no callback sees comes to an end."""

    settled_share: float  # of the rows: no more than this moved
    max_iter: int


# Threads. Work is counted in multiplications. These change no result.

WORK_PER_THREAD = 400_000  # 10 microseconds or so. Case: small:5 is quickest on one thread
# The workqueue layer wakes sleeping threads for each launch, where the others keep theirs ready.
WORKQUEUE_FACTOR = 40  # Case: at 16, 100000x16:32 still lost more to launches than it gained
TOLERATED_STALLS = 0.1  # the share of their time that launches may lose. Case: pool
MOST_STALL_CREDIT = 0.005  # seconds: about a time slice, so that one chance stall changes nothing
FIRST_STALL_CREDIT = 0.0005  # seconds: enough to wake sleeping threads
PAUSES = (2, 8, 32)  # times what was lost, as one try of more threads after another fails
LONGEST_PAUSE = 1.0  # seconds
FUSED_WORK = 2_500_000  # in a pass, below which an iteration is one call. Case: thorough
SEEDING_CALL_WORK = 1_000_000  # in one pass of seeding, below which all passes are one call
ROW_OVERHEAD = 8  # centres' worth of work that a row costs before any is measured
DISTANCE_OVERHEAD = 4  # columns' worth of work that a distance costs beside its columns
WEIGHING_EFFORT, LEAST_WEIGHED_ROWS = 32, 16_384  # for a row, and in a part. Case: plane:100
LEAST_SHARED_COPY = 1 << 17  # values in some rows, for which threads pay. Case: fashion:10
SCALAR_SLOWDOWN = 8  # of a metric that is not SIMD. Case: own-distance

# Which assignment. These change no label.

SCREEN_LEAST_CENTERS = 48  # to repay packing a row. Case: fpca50:100 gains, fashion:10 would not
SCREEN_LEAST_COLUMNS = 32  # Case: fpca50:100 gains, table:64 would not
SCREEN_LEAST_ROWS = 256  # to repay packing the centres. Case: one-row
SCREEN_MOST_MISSES = 6  # it is dropped if one distance in so many must still be measured
SCREEN_FRAME_CENTERS = 15  # the centres whose spread sets the scale of its bytes
ELKAN_LEAST_ROW_BYTES = 2048  # such rows take longer to fetch than to measure. Case: fashion:10
ELKAN_LEAST_ROWS = 256
YINYANG_LEAST_DISTANCES = 1 << 18  # in a pass; fewer do not repay the grouping. Case: tiny-fit
YINYANG_LEAST_ROW_BYTES = 12_000  # of centres that a row meets. Case: table:64 is better without
GROUP_BYTES = 3000  # of centres, to outweigh the fixed price of a visit. Case: 100000x33:300
SCREENED_GROUP_COLUMNS = 4096  # the same under the screen. Case: patches:256
LEAST_GROUP = 16  # centres
# All distances between centres must be cheap beside a pass over the rows. Case: plane:100
NEIGHBOURS_LEAST_ROWS = 4096
NEIGHBOURS_LEAST_CENTERS = 10  # among fewer, all are neighbours. Case: pixels:8 gains nothing
NEIGHBOURS_RANKING_COLUMNS = 60  # what it costs to rank a pair of centres, as columns
NEIGHBOURS_WORK_PER_ROW = 100

# Memory. Case for all: the study of ten times the rows, and the tests of the budget.

BYTES_PER_ROW = 128  # the lean promise: this, or a quarter of the data
BYTES_BESIDE_BOUNDS = 40  # of those, for labels and costs
HISTORY_BYTES = 1 << 24  # of centres that a run's records keep; they recompute the rest
CHUNK_VALUES = 1 << 19  # read from a file at a time
CONVERT_VALUES = 1 << 16  # few enough for a plugin's temporary arrays to stay in cache
COMPILED_CONVERT_VALUES = 1 << 18  # so many are worth compiling a conversion for
LEAST_TURNED_ROWS = 1024  # of a frame's columns at a time, so that there are few calls
TABLE_VALUES = 1 << 18  # in a temporary table of costs, or a temporary copy of rows
MEMBER_BLOCK_VALUES = 1 << 17  # of one cluster that a centre rule may always be given at once
MEMBER_BLOCK_SHARE = 64  # on large data it is given one part in so many
ROWS_PER_LEDGER = 512  # so that the clusters' partial sums stay far smaller than the data
ROWS_PER_TOTAL = 64  # the same for other partial sums
ROWS_PER_SORTED_PART = 128  # for each centre, so that most batches of one cluster's rows are full
# A pass over a short array costs less than the call that starts it, so many such are joined.
JOIN_LEAST_PIECES, JOIN_PIECE_VALUES, JOIN_MOST_VALUES = 16, 4096, 1 << 22  # Case: 100 arrays
LEAST_CHECKED_BYTES = 1 << 26  # smaller results are made without asking the machine
DASK_FAN_IN = 8  # partial sums that one task adds. Case: 100 chunks of almost no rows

# Samples. These do change results.

DASK_SEEDING_ROWS = 16_384  # come to the client for a cover
OVERVIEW_VALUES = 1 << 22  # from which data that is not in memory gives quartiles, or is learned
OVERVIEW_LEAST_ROWS = 1000
FAR_COST = 256  # times the mean. Case: one row at 1e9, beside five groups of five at 1e4
TRIM_ON_SAMPLE = 1.25  # times the share, as a sample may hold more than its share of outliers
ACTIVITY_ROWS = 512  # whose costs show how many rows are idle
ON_CENTER_COST = 1e-3  # of the mean. Case: 1,000 rows beside 200,000 that differ by 1e-4
EQUAL_ROWS_SHARE = 0.25  # of rows with one and the same cost, which are then taken to be equal
ACTIVITY_LEAST_ROWS = 32_768  # in a trial on no more, counting would cost more than it gains
SPREAD_ROWS, SPREAD_VALUES = 4096, 1 << 17  # for the estimators' `tol`. Case: estimator

# Rows with gaps that become centres. Case: gaps, for the adjusted Rand index in every seed.
DONORS, DONOR_VALUES = 512, 1 << 17  # the most rows that give them values
LEAST_DONORS = 16
MEDOID_CANDIDATES_WITH_GAPS = 256  # the most complete of a cluster's rows

# A column of categories is refused as one of identifiers if nearly all of its values differ.
IDENTIFIER_LEAST_ROWS, IDENTIFIER_SHARE = 10, 0.9

# Checks of a metric on the data. Case: other metrics on 700 x 5, where a fit takes a millisecond.

PYTHON_PAIRS = 16  # the most that are compared with the metric's Python
PYTHON_PAIRS_AGAIN = 2  # of a traced term that has agreed before, with these parameters
PYTHON_TERMS, PYTHON_TERM_COLUMNS = 96, 24
PYTHON_DISTANCE_COLUMNS = 512  # in all the pairs together
PYTHON_PULLS = 2  # rows whose pull is compared with its Python
TRIANGLE_ROWS = 16  # whose every triple is tried
SYMMETRY_ROWS = 32

# Seeds that lack a column under a divergence. Case: digits under "kullback_leibler".

FIRST_STEP_TO_MEAN = 0.25
KEPT_SHARE_OF_MEAN = 0.05
SOFTENED_ITERATIONS = 30
SOFTENED_ROWS, SOFTENED_ROWS_PER_CENTER = 4096, 64

# The search for better minima. Case: the ten labelled sets, and thorough.

SEARCH_ROWS, SEARCH_ROWS_PER_CENTER = 8192, 256
THOROUGH_FACTOR = 8  # times those rows
SAMPLE_LEAST_ROWS, SAMPLE_MOST_SHARE = 4096, 6  # a sample is a copy, so one row in so many at most
WORTHWHILE_GAIN = 0.001  # of the cost; less does not pay for another run
# After a move the other centres adapt, and if there are a dozen they win back up to this much of
# the loss that was estimated.
RECOVERED_LOSS, RECOVERING_CENTERS = 0.7, 12
FAILED_MOVES = 2  # that may come before the one that ends the search
# With so many centres, and so much work in a pass, they are moved only once. Case: many
MANY_CENTERS, DEAR_PASS = 2048, 5_000_000_000
SPLIT_ITERATIONS = 2
RELOCATION_TRIAL = TrialLength(0.005, 20)
INHALE_TRIAL, EXHALE_TRIAL = TrialLength(0.005, 30), TrialLength(0.001, 100)
# How many centres are added and removed. Each breath that gains nothing moves on to the next.
BREATH_DEPTHS = (16, 12, 12, 9, 9, 7, 7, 5, 5, 4, 4, 3, 3, 3, 2, 2, 2, 2, 1, 1, 1)
BREATH_LEAST_GAIN = 1e-4

# Further starts and moves of single rows. Case: the study "small"; and small:5, for what they cost.

RESTART_MOST_ROWS, RESTART_MOST_CLUSTERS = 4096, 32
# The runs, with that from the present centres; and the work that one pass of them all may be.
USUAL_RESTARTS, RESTART_WORK = 6, 18_000_000
MOST_RESTARTS, FREE_RESTART_WORK = 24, 100_000  # more than usual, while Python costs more than they
STEPPED_RESTART_WORK = 100_000  # under another centre rule than the mean
RESTARTS_SUFFICE = 12  # clusters; among more, every start gets some wrong, so centres are moved too
STACKED_MOST_ROWS = 10_000  # in each of many problems; above it, "auto" may stop a run sooner
SAME_COST = 1e-7
RUN_PASSES = 8  # about what a whole run costs
MOVED_MOST_ROWS, MOVED_MOST_SPARSE_ROWS = 4096, 20_000

# Trees of fits. Case: many, and bisecting.

DIVIDED_VALUES, DIVIDED_SHARE = 1 << 20, 6  # that are copied at once; or else one row in so many
DIVIDED_TRIAL = TrialLength(0.01, 20)
DIVIDED_SWEEPS = 4  # of single-row moves
DIVIDED_CANDIDATES = 4  # for each seed
DIVIDED_ROWS_PER_CENTER = 64
BISECTED_ROWS, BISECTED_ROWS_PER_CENTER = 2048, 96
BISECTING_TRIAL = TrialLength(0.005, 20)
GUIDING_ROWS = 8
OVERSEEDING, SPARE_SEEDS = 1.4, 3  # a group is seeded with so many times its share, and these

# One column. Case: one-column. These change no result.

CUT_STRIDE_STEP, CUTS_PER_CLUSTER = 16, 16
RESOLVED_COST = 1e-11  # of the running sums: a smaller cost has too few digits to be a proof
VAST_GAP = 2  # times the whole cost

# Size limits. Case: equal-sizes, and asv's SkyPatches.

LEAST_MOVABLE, MOVABLE_PER_EXCESS = 32, 4  # rows of each cluster that enter the transport problem
SHORTLISTS, LONGEST_SHORTLIST = 32, 128  # for each cluster, and the rows in each
SEARCH_WORK_PER_CALL = 1 << 30  # between chances for Ctrl-C
PRICING_SAMPLE_SHARE = 8  # one row in so many gives first prices, and first centres
SETTLING_ROWS_PER_CENTER = 100  # the least in a sample on which seeds adapt to the limits
SETTLING_TRIAL = TrialLength(0.002, 100)
CLOSE_SHARE = 1e-3  # of a cluster's weight: less is left as it is, if it is also under one row
MOST_GAP_PARTS = 8
STALL_CHECK_ITERATIONS = 8  # between two looks at the cost of a run with weights
STALE_PRICES = 1e4  # times the new ones

# Centre rules that pull. Case: dtw and rmsd.

PULL_EFFORT = 24  # centres' worth of work that a row's pull costs
PULL_HALVINGS = 4  # of a step that would raise the cost
PULL_LEAST_GAIN = 512  # times the working type's precision, of the cost: less is rounding
MOST_CENTER_STEPS = 500  # towards one set of labels' centres
RESTING_SHIFT = 1e-3  # times the root of the precision, of a centre's size: for a rule in Python

# Mini-batches and streams. Case: mini-batch, and faiss-default.

BATCH_ROWS, BATCH_ROWS_PER_CENTER = 1024, 4
SEEN_PER_CENTER, SEEN_PER_CENTER_UNPOLISHED = 16, 1024  # rows, before "auto" stops
SEED_WEIGHT = 8.0  # rows that a seed counts as, so that the few in one batch do not displace it
POLISH_ROWS, POLISH_ROWS_PER_CENTER = 16_384, 512
POLISH_TRIAL, STREAM_TRIAL = TrialLength(0.003, 100), TrialLength(0.01, 10)

# Fuzzy c-means. Case: digits, whose centres merge above m = 1.25.

FUZZINESS = tuple(1 + 0.5**halvings for halvings in range(8))
MERGED_COST = 1e-3  # between two centres, over the mean cost of their own rows
FUZZY_TOLERANCE = 1e-12  # of the cost; centres go on moving long after labels stop

# Medoids. Case: k-medoids; and 4,000 x 500 under "jensenshannon".

MEDOID_EXACT_PAIRS = 1 << 18  # a cluster of 512 rows
MEDOID_FINALISTS = MEDOID_FIRST_JURY = 32
SWAP_MOST_ROWS = 16_384
SWAP_PASS_WORK = 3e10  # operations in one pass of swaps
SWAP_LEAST_ROWS, SWAP_LEAST_ROWS_PER_MEDOID = 512, 48
EXHAUSTIVE_ROWS, EXHAUSTIVE_LOOKUPS = 1024, 1 << 21  # below both, every set of medoids is tried

# Choosing k. Case: choose-k.

EXTENSION_ROWS, EXTENSION_ROWS_PER_CENTER, EXTENSION_TRIALS = 4096, 16, 8
GAP_REFERENCES = 10
GAP_ROWS, GAP_ROWS_PER_CENTER = 5000, 100
# The rate at which the cost falls after a bend, over that before it. Separate blobs give about 0.5
# or less, iris 0.5 and wine 0.64; data with no bend gives 1 or more.
ELBOW_BEND = 0.75
# Resampling. Case: the study of choosing k, on the labelled sets and on single clouds.
RESAMPLED_ROWS, RESAMPLED_ROWS_PER_CENTER, RESAMPLED_PAIRS = 4096, 200, 4
AS_STABLE = 0.1
RESAMPLED_TRIAL = TrialLength(0.005, 20)
CLEAR_DIP, NO_DIP = 2.5, 1  # standard errors
LEAST_ROWS_BETWEEN = 10  # to be sure that there is no dip
CYLINDER_SHARE = 0.7  # of two clusters' rows
SILHOUETTE_WORK_PER_CALL = 1 << 33  # between chances for Ctrl-C

# Summaries.
CONTRAST_ROWS, CONTRAST_COLUMNS = 4096, 4096  # the most, where contrasts are measured by the metric
LEAST_CONTRAST = 0.2  # standard deviations: less does not set a cluster apart
