annotations = { "scheduler.alpha.kubernetes.io/defaultTolerations" = "[{\"operator\":\"Exists\"}]" }
