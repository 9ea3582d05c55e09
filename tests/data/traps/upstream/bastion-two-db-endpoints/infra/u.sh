echo PGHOST=${db_cluster_endpoint} REDIS=${redis_cluster_endpoint} >> /etc/environment
