capacity: on-demand
