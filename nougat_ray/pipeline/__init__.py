"""The Ray Data graph, its actors, and the driver that commits its results."""
