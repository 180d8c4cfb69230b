"""The largest input that an import takes. docs/importing.md states these."""

from sotlog.recording.values import MAX_NESTING

# In characters. The longest lines of real logs have some 50,000.
LONGEST_LINE = 32 << 20
LONGEST_RECORD = 256 << 20
# Of JSON, and of the regions of an IR print.
DEEPEST_NESTING = MAX_NESTING
