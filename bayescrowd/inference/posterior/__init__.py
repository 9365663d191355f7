"""The groups of posterior.nc, and how those of a model of classes are drawn."""
