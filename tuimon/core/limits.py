"""Bounds on what one input may cost. Past one, tuimon names it and carries on with the rest."""

LINE_BYTES = 1 << 20
NESTING = 32
# Reports that lost their line ends, and frames of a bar, can share a line.
MESSAGES_PER_LINE = 256
SERIES_PER_RUN = 5_000
EVENTS_PER_RUN = 10_000
SHAPES_PER_FILE = 20_000
# So many shapes are analysed whatever they look like. After them, only the promising ones are.
SHAPES_UNFILTERED = 1_000
# So many shapes with metrics are taken at first sight. Further ones must recur, or name the loss.
SHAPES_WITH_METRICS = 2_500
# The same holds for so many lines whose metrics have different names.
LINES_WITH_OWN_NAMES = 1_000
SETTINGS_PER_RUN = 5_000
# So many lines of one shape are remembered as places where a run may begin.
RUN_STARTS = 500
# Offering such lines takes a second reading of the log, perhaps over a network.
RUN_START_SEARCH_BYTES = 64 << 20
RECORD_BYTES = 64 << 20
NAME_BYTES = 1 << 10
FIELDS_PER_RECORD = 20_000
CONFIG_BYTES = 256 << 10
FILES_PER_FOLDER = 20_000
DECOMPRESSED_BYTES = 4 << 30
# Past this much memory in points, quiet runs out of view keep only a summary.
POINT_BYTES = 64 << 20
CACHE_BYTES = 2 << 30
