"""Measures sotlog beside its peers. Only ratios within one run mean anything."""
