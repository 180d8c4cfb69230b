"""How much a page holds, so that it opens quickly and can be attached. docs/report.md has them."""

FINDINGS = 200
QUERY_ROWS = 20
TREE_NODES = 10_000
SOURCE_LINES = 10_000
SUBGRAPHS = 50_000
GUARDS = 50_000

IR_CHARACTERS = 12_000_000
PRINT_CHARACTERS = 2_000_000
# Highlighting is ten times slower than parsing IR. Further code is shown without colours.
HIGHLIGHTED_CHARACTERS = 300_000
SIDE_BY_SIDE_LINES = 8_000

DRAWN_NODES = 10_000
NODES_OF_A_DRAWING = 500
DRAWING_SECONDS = 10

TIMELINE_TRACKS = 128
TIMELINE_BARS = 1_000
CHART_BARS = 15

FIRST_LOG_ROWS = 10_000
LAST_LOG_ROWS = 30_000
# Of these too, both the first and the last.
GRAVE_LOG_ROWS = 5_000
CELL_CHARACTERS = 10_000
