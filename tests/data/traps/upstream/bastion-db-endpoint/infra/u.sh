echo PGHOST=${db_cluster_endpoint} >> /etc/environment
