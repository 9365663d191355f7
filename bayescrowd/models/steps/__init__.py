"""The steps of expectation-maximisation for the models of classes."""
