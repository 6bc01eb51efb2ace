"""The compiled engine, which plume-client alone does not have."""

try:
    import plume._native as native
except ModuleNotFoundError as error:
    raise ImportError(
        "computing in this process, reading FASTA and drawing need Plume's wheel, plume-engine; "
        "plume-client alone only calls servers"
    ) from error

__all__ = ["native"]
