"""Certificates: a question, its verdict, and the argument that `cisexact.checker` tests.

`document` writes them, with hints from `arguments` and users' estimators from `tables`. `verification` reads them.
"""

from cisexact.claims.certificates.document import certificate
from cisexact.claims.certificates.verification import Verification, verify

__all__ = ["Verification", "certificate", "verify"]
