//! The launcher, releases and updates, through the real binaries.
