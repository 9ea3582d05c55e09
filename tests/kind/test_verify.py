"""`snapshot` and `verify` on a cluster that kubeadm has made."""

import pytest

from support.drift import check_that_each_drift_is_named

pytestmark = pytest.mark.kind


def test_the_example_agrees_with_its_cluster_until_that_drifts(tmp_path):
    check_that_each_drift_is_named(tmp_path, "kind")
