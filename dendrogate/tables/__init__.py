"""The one reader of delimited tables, as people and spreadsheets save them."""

from dendrogate.tables.table import Table, read_table
from dendrogate.tables.weights import read_weights

__all__ = ["Table", "read_table", "read_weights"]
