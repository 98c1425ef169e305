"""SWC morphologies: read the points, root them at the soma, cut them into compartments."""
