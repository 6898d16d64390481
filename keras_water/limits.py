"""Sizes past which an input is refused before any memory is spent on it."""

MAX_PHOTO_PIXELS = 250_000_000
MAX_BANDS = 512
MAX_CLASSES = 32
MAX_MODEL_SIDE = 8192
MAX_CARD_BYTES = 1 << 20
MAX_CONFIG_BYTES = 1 << 20
MAX_GRAPH_BYTES = 16 << 20  # the config.json inside a .keras file
MAX_MANIFEST_BYTES = 64 << 20
MAX_KEY_BYTES = 64 << 10
MAX_EXPLAIN_PIXELS = 25_000_000
MAX_FRAME_PIXELS = 40_000_000  # 8K video has 33 million
MAX_LIST_BYTES = 64 << 20  # a split list, or one picture's YOLO labels
MAX_SPECTRA_BYTES = 64 << 20
MAX_METADATA_BYTES = 64 << 20  # a product's metadata, or a file of STAC items
MAX_CATALOGUE_ITEMS = 10_000
MAX_STROKE_POINTS = 10_000
MAX_DRAFTS = 10_000  # pictures in one set of drafts
MAX_UPLOAD_BYTES = 1 << 30
