"""Adapters find a framework's layers, permute axes and copy values. They hold no formulas."""
