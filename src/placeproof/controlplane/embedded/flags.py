"""How etcd and the API server are run. Paths are relative to the plane's private folder."""

from __future__ import annotations

from placeproof.controlplane.base import DISABLED_PLUGINS, Shape

# A Unix socket in a folder that only its owner can enter. A relative name is never too long for one.
_CLIENTS = "unix://etcd:0"
_PEERS = "unix://etcd-peer:0"
# Collecting garbage less often starts and answers faster, for a little more memory.
ENVIRONMENT = {"GOGC": "200"}
# Neither admission nor the scheduler reads these. Without them the API server starts sooner.
_UNUSED_APIS = (
    *("autoscaling/v1", "autoscaling/v2", "certificates.k8s.io/v1", "discovery.k8s.io/v1"),
    *("authentication.k8s.io/v1", "authorization.k8s.io/v1", "rbac.authorization.k8s.io/v1"),
    # The server never becomes healthy without the rest of this group, or without flow control.
    *(f"networking.k8s.io/v1/{plural}" for plural in ("ingresses", "ingressclasses", "networkpolicies")),
)


def etcd() -> list[str]:
    return [
        "--data-dir=etcd-data",
        f"--listen-client-urls={_CLIENTS}",
        f"--advertise-client-urls={_CLIENTS}",
        f"--listen-peer-urls={_PEERS}",
        f"--initial-advertise-peer-urls={_PEERS}",
        f"--initial-cluster=default={_PEERS}",
        "--unsafe-no-fsync",  # the data is thrown away
        "--heartbeat-interval=10",  # the lone member elects itself after one time-out
        "--election-timeout=50",
        "--snapshot-count=5000",  # it keeps this many writes in memory
    ]


def api_server(shape: Shape, port: int) -> list[str]:
    return [
        f"--etcd-servers={_CLIENTS}",
        "--bind-address=127.0.0.1",
        f"--secure-port={port}",
        "--advertise-address=127.0.0.1",  # or it looks for a default route
        "--endpoint-reconciler-type=none",  # which would refuse that address
        "--tls-cert-file=server.crt",
        "--tls-private-key-file=server.key",
        "--token-auth-file=tokens.csv",
        "--anonymous-auth=false",
        "--authorization-mode=AlwaysAllow",  # there is one token, and it is the owner's
        "--service-account-issuer=placeproof",
        "--service-account-key-file=accounts.key",
        "--service-account-signing-key-file=accounts.key",
        "--service-cluster-ip-range=10.0.0.0/24",
        "--allow-privileged=true",  # as every provider does
        "--enable-priority-and-fairness=false",  # it would throttle probes
        "--watch-cache=false",  # a list is never stale, and the start is quicker
        "--profiling=false",
        *(f"--{name}={value}" for name, value in shape.feature_flags.items()),
        *(f"--runtime-config={api}=false" for api in _UNUSED_APIS if shape.lean),
        f"--disable-admission-plugins={','.join(DISABLED_PLUGINS)}",
        *([f"--enable-admission-plugins={','.join(sorted(shape.admission))}"] if shape.admission else []),
    ]
