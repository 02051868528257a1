//! Plans, applies, verifies and undoes changes to a user's files.
