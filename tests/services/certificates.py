"""What a server needs for TLS, and what a client needs to trust it or not."""

import trustme


class Certificates:
    """The server's is good for 127.0.0.1 alone, so localhost is a wrong name for it."""

    def __init__(self, folder):
        self.ca, self.wrong_ca, self.server = (str(folder / f"{name}.pem") for name in ("ca", "wrong-ca", "server"))
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(self.server)
        trustme.CA().cert_pem.write_to_path(self.wrong_ca)


def misnamed(url):
    return url.replace("127.0.0.1", "localhost")
