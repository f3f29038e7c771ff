"""What the end of a file's name promises."""

COMPRESSIONS = {".gz": "gz", ".bz2": "bz2", ".xz": "xz", ".zst": "zst", ".zstd": "zst"}
# Formats that are neither records nor a lexloom model. Not .pt, which also marks Portuguese text.
OTHER_FORMATS = {
    *(".xls", ".xlsb", ".ods", ".numbers", ".doc", ".docx", ".odt", ".rtf", ".pdf"),
    *(".zip", ".tar", ".tgz", ".7z", ".rar", ".png", ".jpg", ".jpeg", ".gif"),
    *(".npy", ".npz", ".arrow", ".feather", ".avro", ".orc", ".h5", ".hdf5", ".db", ".sqlite"),
    *(".pkl", ".pickle", ".joblib", ".onnx", ".gguf", ".ftz", ".pth", ".wasm", ".mjs"),
}
