"""The Python API's calls that compute and then write: `decide`, `save`, `report` and their like."""
