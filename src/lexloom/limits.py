"""Sizes past which input is refused. Each stands well above real use."""

# Characters in one text or record: about twenty long novels.
MAX_RECORD_LENGTH = 64 * 2**20
# More distinct labels than this usually means that an id column was read as the label.
MAX_LABELS = 100_000
# Numbers in one model: 4 GB as float32.
MAX_PARAMETERS = 2**30
MAX_SCORE = 1e30  # An export answers in float32.
