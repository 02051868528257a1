//! Reads a git repository without changing it, and without running any program that its config names.
