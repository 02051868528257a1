//! This module runs a real npm registry on loopback, with no uplink.

use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use acc_tests::{Run, TestContext, wait_for};
use fs_err as fs;
use serde_json::json;

pub(crate) struct Verdaccio<'a> {
    context: &'a TestContext,
    address: String,
    storage: PathBuf,
    server: Child,
}

impl<'a> Verdaccio<'a> {
    /// Starts an empty registry in which anyone may publish. `node` must be on the context's
    /// `PATH`.
    pub(crate) fn start(context: &'a TestContext) -> Self {
        let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
        let address = free.unwrap().to_string();
        let storage = context.root().join("verdaccio");
        let config = json!({
            "storage": storage,
            "listen": address,
            "max_body_size": "200mb",
            "web": {"enable": false},
            "packages": {"**": {"access": "$all", "publish": "$all"}},
            "log": {"type": "stdout", "level": "error"},
        });
        let file = storage.with_extension("yaml");
        fs::write(&file, config.to_string()).unwrap();
        let mut command = context.command("node");
        command.arg(super::package("verdaccio").join("bin/verdaccio"));
        command.arg("--config").arg(file);
        let mut server = command.stderr(Stdio::null()).spawn().unwrap();
        wait_for("Verdaccio to listen", || {
            assert_eq!(server.try_wait().unwrap(), None, "Verdaccio exited");
            TcpStream::connect(&address).ok()
        });
        Self {
            context,
            address,
            storage,
            server,
        }
    }

    /// Returns the registry's address, ending in a slash.
    pub(crate) fn url(&self) -> String {
        format!("http://{}/", self.address)
    }

    /// Returns an `npm` command that uses this registry.
    pub(crate) fn npm(&self) -> Command {
        let mut command = self.context.command("npm");
        command.arg(format!("--registry={}", self.url()));
        // npm refuses to publish without some token.
        command.arg(format!("--//{}/:_authToken=dummy", self.address));
        command
    }

    /// Runs `npm publish`.
    #[track_caller]
    pub(crate) fn publish(&self, tarball: &Path) {
        let mut npm = self.npm();
        npm.args(["publish", "--provenance=false"])
            .arg(tarball)
            .run()
            .success();
    }

    /// Returns the file that the registry serves for a published tarball.
    pub(crate) fn stored(&self, package: &str, version: &str) -> PathBuf {
        let name = package.rsplit('/').next().unwrap();
        self.storage.join(format!("{package}/{name}-{version}.tgz"))
    }
}

impl Drop for Verdaccio<'_> {
    fn drop(&mut self) {
        self.server.kill().unwrap();
        self.server.wait().unwrap();
    }
}
