gcloud container node-pools list | grep -q burst || gcloud container node-pools create burst --spot
