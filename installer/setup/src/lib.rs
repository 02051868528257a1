//! Installs, uninstalls, refreshes and inspects acc's clients.
