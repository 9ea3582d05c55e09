"""Files to Policies and Clusters, with the file and line of everything in them."""
