"""A certificate holds a question, its verdict, and the argument that `cisexact.checker` tests.

`document` writes them, from the `question`, the `tables` of users' estimators, and hints from `arguments` and `cases`.
`verification` reads them.
"""

from cisexact.claims.certificates.document import certificate
from cisexact.claims.certificates.verification import Verification, verify

__all__ = ["Verification", "certificate", "verify"]
