# Union's values with nothing said about placement.
clusterName: example
