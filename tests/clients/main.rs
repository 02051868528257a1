//! The installer, the adapters and doctor, through the real binaries.
