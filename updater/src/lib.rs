//! Fetches, verifies, activates and collects runtime generations.
