"""A server on loopback that answers as Kubernetes does when it is asked for a RayCluster."""

import json
import ssl
import threading
from contextlib import contextmanager
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def group(limits, **others):
    container = {"resources": {"limits": {"memory": "16Gi", **limits}}}
    return {"rayStartParams": {}, "template": {"spec": {"containers": [container]}}, **others}


CLUSTER = {
    "metadata": {"name": "reviews", "namespace": "team"},
    "spec": {
        "enableInTreeAutoscaling": True,
        "headGroupSpec": group({"cpu": "2"}, rayStartParams={"num-cpus": "0"}),
        "workerGroupSpecs": [group({"cpu": "4", "nvidia.com/gpu": 1}, groupName="gpu", minReplicas=0, maxReplicas=3)],
    },
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.path.endswith("/namespaces/team/rayclusters/reviews") else 404)
        self.end_headers()
        self.wfile.write(json.dumps(CLUSTER).encode())


def write_certificate(path):
    """With its key. It is signed by itself, for 127.0.0.1."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.now(), timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(secret + builder.sign(key, hashes.SHA256()).public_bytes(pem))


@contextmanager
def kubernetes_with_gpu_group(folder):
    """Yields the variables of a head pod."""
    write_certificate(certificate := folder / "certificate.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield {
                "KUBERAY_GEN_RAY_START_CMD": "ray start --head --block --no-monitor --num-cpus=0",
                "RAY_CLUSTER_NAME": "reviews",
                "RAY_CLUSTER_NAMESPACE": "team",
                "KUBERNETES_SERVICE_HOST": "127.0.0.1",
                "KUBERNETES_SERVICE_PORT_HTTPS": str(server.server_port),
                "NO_PROXY": "127.0.0.1",
                **{f"RAY_KUBERAY_{name}_PATH": str(certificate) for name in ("CA_CERT", "CLIENT_CERT", "CLIENT_KEY")},
            }
        finally:
            server.shutdown()
