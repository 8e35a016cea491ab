"""Fake services and providers, with their own record of what they did, and faults on demand.

It uses none of the portal's code, so that it can judge the portal.
"""

from ops_portal.sandbox.faults import Fault
from ops_portal.sandbox.world import Sandbox

__all__ = ["Fault", "Sandbox"]
