//! Picks a runtime generation, leases it and becomes it.
