//! What the socket transports share: who is eligible, and a connection that reaches only the
//! client's own process and never outlasts its deadline.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};

use acc_core::hook::Client;
use acc_core::live::{Recipient, Refusal};
use nix::sys::socket::{self, AddressFamily, SockFlag, SockType, UnixAddr, sockopt};
use semver::Version;

/// Refuses a client that is not certified for live delivery, or whose process is unknown.
pub(crate) fn admit(client: &Client) -> Result<(), Refusal> {
    let is_prerelease = version(client).is_some_and(|version| !version.pre.is_empty());
    if !client.abilities.live_push || is_prerelease {
        Err(Refusal::UnsupportedClientVersion)
    } else if client.process.is_none() {
        Err(Refusal::TransportError)
    } else {
        Ok(())
    }
}

pub(crate) fn version(client: &Client) -> Option<Version> {
    client.version.as_ref()?.parse().ok()
}

pub(crate) struct Connection {
    stream: UnixStream,
    deadline: Instant,
}

impl Connection {
    /// Connects, and sends nothing unless it is the recipient's process that listens.
    pub(crate) fn open(path: &Path, recipient: &Recipient<'_>) -> Result<Self, Refusal> {
        let (connection, listener) =
            Self::connect(path, recipient.deadline).map_err(|error| match error.kind() {
                ErrorKind::PermissionDenied => Refusal::TransportPermissionDenied,
                _ => Refusal::TransportError,
            })?;
        match &recipient.client.process {
            Some(process) if u32::try_from(listener) == Ok(process.pid) => Ok(connection),
            _ => Err(Refusal::TransportRejected),
        }
    }

    fn connect(path: &Path, deadline: Instant) -> io::Result<(Self, i32)> {
        // `UnixStream::connect` would wait for ever on a listener whose backlog is full.
        let descriptor = socket::socket(
            AddressFamily::Unix,
            SockType::Stream,
            SockFlag::empty(),
            None,
        )?;
        let connection = Self {
            stream: descriptor.into(),
            deadline,
        };
        connection
            .stream
            .set_write_timeout(Some(connection.time_left()?))?;
        // A link to a socket can be longer than an address may be.
        let address = UnixAddr::new(&fs_err::canonicalize(path)?)?;
        socket::connect(connection.stream.as_raw_fd(), &address)?;
        let listener = peer_pid(&connection.stream)?;
        Ok((connection, listener))
    }

    fn time_left(&self) -> io::Result<Duration> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        if left.is_zero() {
            Err(ErrorKind::TimedOut.into())
        } else {
            Ok(left)
        }
    }
}

impl Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.set_read_timeout(Some(self.time_left()?))?;
        self.stream.read(buffer)
    }
}

impl Write for Connection {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.set_write_timeout(Some(self.time_left()?))?;
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(target_os = "linux")]
fn peer_pid(stream: &UnixStream) -> nix::Result<i32> {
    socket::getsockopt(stream, sockopt::PeerCredentials).map(|peer| peer.pid())
}

#[cfg(target_os = "macos")]
fn peer_pid(stream: &UnixStream) -> nix::Result<i32> {
    socket::getsockopt(stream, sockopt::LocalPeerPid)
}
