"""The public names for running a table model."""

from hushgate.tabular.model import Prediction, TableModel, TableWarning

__all__ = ["Prediction", "TableModel", "TableWarning"]
